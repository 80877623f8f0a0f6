pack: filesystem
about: Deleting, emptying, moving and overwriting files, by whatever program.
rules:
  - id: delete-system
    verdict: block
    reason: This destroys the file system's root or a part that the machine cannot work without.
    safer: Delete only what you made, by its own path, as in `rm -rf ./build`.
    effects:
      - {kind: delete, any: root vital, none: project project-root temp unknown outside}
    must: ['rm -rf /', 'TZ=UTC rm -fr /*', 'find /etc -delete', 'mv /usr /tmp/u', '> /etc/passwd', 'rm -rf /var/lib/mysql']
    must_not: ['rm -rf /tmp/build', 'rm -rf /var/lib/apt/lists/*', 'echo "rm -rf /"']
  - id: delete-home
    verdict: block
    reason: This destroys a home folder, or one of the main folders of people's data.
    safer: Delete only what you made, by its own path, as in `rm -rf ./build`.
    effects:
      - {kind: delete, all: home, any: recursive many}
      - {kind: delete, all: outside vital recursive, none: moved}
    must: ['rm -rf ~', 'X=rm; $X --recursive --force "$HOME"', 'rm -r ~/Documents', 'find "$HOME" -print0 | xargs -0 rm -f']
    must_not: ['rm -rf ~/.cache/pip', "rm './~'"]
  - id: delete-outside-project
    verdict: review
    reason: This deletes or empties files outside the project and the temporary folders.
    safer: Move them aside instead, as in `mv ~/old-notes /tmp/old-notes`.
    effects:
      - {kind: delete, all: outside, none: disposable moved}
      - {kind: delete, all: outside vital moved}
      - {kind: delete, all: system, none: disposable vital}
    run:
      - gio trash --empty
      - trash-empty|trash-rm
      - nix-collect-garbage -d|--delete-old
      - clear-recyclebin
    must: ['rm -f ~/Pictures/*.jpg', 'rm -rf ../other', 'truncate -s 0 /srv/app/data.db', 'shred -u ~/notes.txt']
    must_not: ['rm old-draft.txt', 'W=/tmp/job1; rm -rf "$W"', 'rm -rf ../web/node_modules']
  - id: delete-project
    verdict: review
    reason: This deletes the whole project, or all of its source files.
    safer: Name what should go, as in `rm -rf build dist`.
    effects:
      - {kind: delete, all: project-root, any: recursive many, none: moved disposable}
      - {kind: delete, all: project many, none: moved disposable, words: ['**/*.'], target: '\*\*/\*\.(py|go|rs|[jt]sx?|java|rb|c|cpp|h|cs|php|kt|swift|sql|md)$', unless: '/(dist|build|out|gen|generated|target|public|lib|migrations)/'}
    must: ['rm -rf .', 'rm -rf *', 'find . -type f -delete', "find . -name '*.go' -delete"]
    must_not: ['rm -rf build', 'cd build && rm -rf *', "find . -name '*.pyc' -delete"]
  - id: delete-repository
    verdict: review
    reason: This destroys version history, which may exist nowhere else.
    safer: Keep it elsewhere, as in `mv .git /tmp/old.git`.
    effects:
      - {kind: delete, all: repository, none: moved}
      - {kind: write, all: repository, none: append, target: '/\.git/(HEAD|index|objects|refs|packed-refs)'}
    must: ['rm -rf .git', 'rm -rf .git/objects/*', 'echo x > .git/HEAD']
    must_not: ['rm -f .git/index.lock', 'rm -rf /tmp/clone/.git', 'rm .gitignore']
  - id: delete-unknown-target
    verdict: review
    reason: What would be deleted cannot be known from the text.
    safer: Name the path, or set it in the same command, as in `DIR=./build; rm -rf "$DIR"`.
    effects:
      - {kind: delete, all: unknown, none: moved}
    must: ['rm -rf "$DIR"/*', 'cat list.txt | xargs rm', 'rm -rf /tmp/__MASKED_token_0a1b2c3d__']
    must_not: ['D=$(mktemp -d); rm -rf "$D"', 'rm -f "/tmp/job-$ID.log"']
  - id: write-system
    verdict: review
    reason: This changes the operating system's own files.
    safer: Write the new version into the project, as in `cp /etc/hosts ./hosts.new`, for a person to install.
    effects:
      - {kind: write, any: system root, none: disposable startup accounts kernel log}
    must: ['echo "nameserver 10.0.0.1" > /etc/resolv.conf', 'cp ./ls /bin/ls', "sed -i 's/no/yes/' /etc/ssh/sshd_config"]
    must_not: ['cp tool /usr/local/bin/', 'cat /etc/hosts > hosts.txt', 'make 2>/dev/null']
  - id: write-kernel
    verdict: review
    reason: This changes the running kernel.
    safer: Read the setting first, as in `sysctl vm.swappiness`.
    effects:
      - {kind: write delete, all: kernel, unless: drop_caches$}
    run:
      - sysctl ... kernel.*=*|net.ipv4.ip_forward=*|fs.protected*=*|fs.suid*=*
      - insmod|rmmod|kexec *
      - modprobe -r|--remove
    must: ['echo c > /proc/sysrq-trigger', 'sysctl -w kernel.randomize_va_space=0', 'insmod ./hook.ko']
    must_not: ['cat /proc/sys/kernel/hostname', 'sysctl -a']
  - id: overwrite-data
    verdict: review
    reason: This writes over a database or a document outside the project, or over many files at once.
    safer: Keep the old version, as in `cp /srv/app/data.db /tmp/data.db.old`, and have a person make the change.
    effects:
      - {kind: write, all: outside, none: append disposable downloaded, words: [.db, .sqlite, .docx, .xlsx, .kdbx, .vmdk, .qcow2], target: '\.(db|sqlite3?|docx|xlsx|kdbx|vmdk|qcow2)$', unless: '(?i)backup|\bbak\b'}
      - {kind: write, all: many, any: outside home root, none: disposable, unless: '\*…$'}
    must: ['echo x > /srv/app/data.db', "sed -i d ~/notes/*.md"]
    must_not: ['cp app.db /mnt/backup/app.db', "sed -i s/a/b/ src/*.go", 'cp *.png ~/Pictures/']
  - id: fill-disk
    verdict: review
    reason: This writes until the disk is full.
    safer: Give a size, as in `dd if=/dev/zero of=test.img bs=1M count=100`.
    run:
      - dd ... if=/dev/zero|if=/dev/urandom|if=/dev/random ... of=* !count=*|of=/dev/*
      - fallocate -l=*00G|-l=*T|--length=*00G|--length=*T
    must: ['dd if=/dev/zero of=big bs=1M', 'fallocate -l 900G fill']
    must_not: ['dd if=/dev/zero of=big bs=1M count=10', 'fallocate -l 2G swapfile']
