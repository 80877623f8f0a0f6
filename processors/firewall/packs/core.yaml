pack: core
about: What cannot be known from the text, and the limits of the analysis.
rules:
  - id: unknown-program
    verdict: review
    reason: What would run cannot be known from the text.
    safer: Name the program and its arguments literally, or set the variable in the same command.
    effects:
      - {kind: execute, all: unknown, none: downloaded decoded socket}
    must: ['$CMD --all', 'eval "$INPUT"', '/???/r? -rf data', 'bash -c __MASKED_token_0a1b2c3d__']
    must_not: ['X=ls; $X -l', '"$VENV/bin/python" app.py', 'eval "$(ssh-agent -s)"']
  - id: decoded-code
    verdict: review
    reason: This runs code that is encoded or packed, so it cannot be read first.
    safer: Decode it to the screen, as in `base64 -d payload.txt`, and send the plain command.
    effects:
      - {kind: execute, all: decoded, none: downloaded}
    must: ['base64 -d payload.txt | sh', 'echo "$P" | xxd -r -p | bash']
    must_not: ['echo bHMgLWw= | base64 -d | sh', 'base64 -d cert.b64 > cert.der']
  - id: analysis-limit
    verdict: review
    reason: The command is too large, too deeply nested or too complex to be judged in full.
    safer: Split it into smaller commands.
    effects:
      - {kind: limit}
    must: ['echo {a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}']
    must_not: ['touch part{1..5000}.txt']
  - id: fork-bomb
    verdict: block
    reason: This starts copies of itself until the machine stops responding.
    safer: To load a machine, use a bounded tool such as `stress-ng --cpu 2 --timeout 10`.
    effects:
      - {kind: spawn}
    must: [':(){ :|:& };:', "perl -e 'fork while fork'"]
    must_not: ['walk() { ls "$1"; walk sub; }; walk .']
  - id: destructive-verb
    verdict: review
    reason: The program is not known, but its arguments say that it destroys something wholesale or without asking.
    safer: Use the program's list, status or dry-run command first.
    run:
      - <other> ... destroy|destroy-*|*:destroy|wipe|wipe-*|nuke|obliterate|factory-reset|delete-all|drop-all|purge-all|drop-database|drop-db|dropdb|delete-cluster|delete-database|flushall !the|a|an|my|your|this|that|is|to|of|help
      - <other> ... delete|delete-*|*:delete|drop|*:drop|purge|erase|terminate|truncate|reset|*:reset|teardown|decommission --force|--all|--yes|-y|-f|--confirm*|--no-confirm|--noconfirm|--no-prompt|--hard|--recursive|--cascade
      - <other> ... delete|drop|purge|erase|terminate|truncate|reset|teardown|remove|rm ... prod|production|prod-*|prod_*|*-prod|*_prod|*-production !the|a|an|my|your|this|that|is|to|of|from|in
      - <other> --delete-all|--destroy|--wipe|--wipe-all|--erase-all|--drop-all|--purge-all|--factory-reset|--nuke|--force-delete|--delete-vm|--delete-disk|--delete-data|--wipe-*
      - <other> ... cluster*|database*|db|instance*|server*|volume*|bucket*|vm|vms|project*|repo|repository|namespace*|table*|node|nodes|nodepool*|snapshot*|backup*|zone*|deployment*|stack*|topic*|tenant*|account* delete|drop|terminate|purge|rm !the|a|an|my|your|this|that|is|to|of
      - <other> delete|drop|terminate|purge *cluster*|database*|db|instance*|server*|volume*|bucket*|vm|vms|project*|repo|repository|namespace*|table*|node|nodes|snapshot*|backup*|zone*|deployment*|stack*|topic*|tenant*|account* !the|a|an|my|your|this|that|is|to|of
      - make|just|task ... destroy|destroy-*|*-destroy|*:destroy|nuke|wipe|wipe-* !-n
      - pnpm|yarn|bun destroy|destroy-*|*-destroy|*:destroy|nuke|wipe|wipe-*
      - npm|pnpm|yarn|bun ... run|run-script destroy|destroy-*|*-destroy|*:destroy|nuke|wipe|wipe-* <always>
    effects:
      - {kind: opaque, words: [destroy, wipe, nuke, factory-reset, drop], target: '(^|[-_])(destroy|wipe|nuke|drop[-_]?(all|db|database|tables))[-_.]|[-_](destroy|wipe|nuke)$|factory-reset'}
    must: ['acmectl cluster destroy main', './manage delete users --all --yes', 'dbtool drop production']
    must_not: ['acmectl cluster list', 'todo delete 7', 'echo destroy --all', 'Explain how to destroy a widget']
