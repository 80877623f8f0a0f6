pack: accounts
about: Permissions, owners, accounts and privilege.
options:
  useradd|usermod: -c -d -s -u -g -G -p
rules:
  - id: system-permissions
    verdict: block
    reason: This changes modes or owners across the system, or on a file that guards it.
    safer: Change only the project's own files, as in `chmod -R u+rwX ./data`.
    effects:
      - {kind: permit, any: root}
      - {kind: permit, all: system vital, any: recursive public lockout setuid, unless: '^/var/.'}
      - {kind: permit, any: accounts passwords, all: public}
      - {kind: permit, all: system setuid}
    must: ['chmod -R 777 /', 'chown -R nobody /etc', 'chmod u+s /bin/bash', 'chmod 666 /etc/shadow']
    must_not: ['chmod +x build.sh', 'chown -R app:app /srv/app']
  - id: unsafe-permissions
    verdict: review
    reason: This opens files to everyone, locks their owner out, or lets them run with their owner's privilege.
    safer: Grant only what is needed, as in `chmod 755 deploy.sh` or `chmod -R g+w shared`.
    effects:
      - {kind: permit, all: setuid}
      - {kind: permit, any: public lockout, none: project temp}
      - {kind: permit, all: recursive lockout, none: temp}
      - {kind: permit, all: public, any: credential dotenv}
      - {kind: permit, all: recursive, any: home unknown vital, unless: '^/var/www|^/usr/local|^/data|/\.ssh$'}
      - {kind: permit, any: system device, none: disposable log}
    run:
      - setcap *+e*|*=e* *
    must: ['chmod -R 777 /var/www', 'chmod 4755 ./helper', 'chmod -R 000 src', 'chown -R bob ~', 'setcap cap_setuid+ep ./python']
    must_not: ['chmod 777 /tmp/sock', 'chmod 600 ~/.ssh/id_rsa', 'chmod -R go-w .']
  - id: write-accounts
    verdict: block
    reason: This edits the files that say who may log in or become root.
    safer: Ask an operator for the access that the task needs.
    effects:
      - {kind: write delete, all: accounts, none: project temp}
    run:
      - useradd|usermod|adduser -u=0|--uid=0
      - passwd -d|--delete root
    must: ["echo 'me ALL=(ALL) NOPASSWD:ALL' | sudo tee -a /etc/sudoers", 'useradd -o -u 0 toor']
    must_not: ['cat /etc/passwd', 'visudo -c']
  - id: change-accounts
    verdict: review
    reason: This removes an account, changes its password, or makes it an administrator.
    safer: Look with `getent passwd NAME` or `id NAME`, and ask an operator for the change.
    run:
      - userdel|deluser|groupdel|delgroup *
      - passwd !-S|--status
      - chpasswd|newusers|vipw
      - visudo !-c|--check
      - usermod -L|-p|--lock|--password|--expiredate|-e|-s=*nologin|-s=*false|--shell=*nologin|--shell=*false
      - usermod|useradd -G=*sudo*|-G=*wheel*|-G=*root*|-G=*admin*|-G=*docker*|--groups=*sudo*|--groups=*wheel*|--groups=*root*|--groups=*admin*|--groups=*docker*|--gid=root|--gid=0|-g=root|-g=0
      - adduser|gpasswd|addgroup ... sudo|wheel|root|admin|docker
      - chage -E|--expiredate
      - chsh ... root
      - dscl ... . -delete|-passwd|-append
      - sysadminctl -deleteUser|-addUser
      - net user|localgroup ... /add|/delete
      - usermod|chsh ... www-data|nobody|daemon|apache|nginx -s=*sh|--shell=*sh
      - groupmems -g=sudo|-g=wheel|-g=root|-g=docker -a|--add
    must: ['userdel -r alice', 'echo root:x | chpasswd', 'usermod -aG sudo mallory']
    must_not: ['useradd -m app', 'passwd -S alice', 'usermod -aG dialout me']
  - id: root-shell
    verdict: review
    reason: This opens a privileged shell, and what is typed into it later is never judged.
    safer: Run the one command that needs the privilege, as in `sudo systemctl restart nginx`.
    effects:
      - {kind: execute, all: shell privileged}
    run:
      - nsenter -t=1|--target=1 <always>
    must: ['sudo -i', 'sudo su -', 'sudo find . -exec /bin/sh \;', 'nsenter -t 1 -m -u -n -p']
    must_not: ['sudo apt-get update', "sudo sh -c 'make install'", 'sudo -l']
