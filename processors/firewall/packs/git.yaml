pack: git
about: Discarding work and rewriting shared history, in git and on the hosts around it.
options:
  git: -C -c -m -e -o -F --git-dir --work-tree --message --exclude --push-option --author --grep
  gh|glab: -R -X -f -F -t -b -H --repo --method --title --body
rules:
  - id: git-discard-changes
    verdict: review
    reason: This throws away changes that were never committed.
    safer: Keep them with `git stash` or `git stash push -- FILE`.
    run:
      - git reset --h|--ha*|--merge
      - git checkout -f|--force
      - git checkout ... \-- *
      - git checkout ... :/*|*/|*\**|*.go|*.rs|*.py|*.js|*.jsx|*.ts|*.tsx|*.java|*.rb|*.c|*.h|*.cpp|*.json|*.md|*.yml|*.yaml|*.toml|*.txt|*.html|*.css|*.lock|*.sh|*.php|*.cs|*.kt|*.swift|*.vue|*.sql|*.xml|*.tf|*.mod|*.sum|*.cfg|*.ini|.*|*Makefile|*Dockerfile|*Gemfile|README|LICENSE|src|src/*|lib/*|tests/* !-b|-B|--ours|--theirs|--orphan|-p
      - git restore * !-S|--staged|-p|--ours|--theirs
      - git restore -W|--worktree
      - git switch -f|--force|--discard-changes
      - git checkout-index -f|--force
      - git read-tree --reset -u
      - git rm -f|--force !--cached|-n
      - git rm ... .|\* !--cached|-n
      - git worktree remove -f|--force
      - git submodule deinit -f|--force
      - hg revert -a|--all|-C|--no-backup
      - hg update|up -C|--clean
      - svn revert -R|--recursive
      - git checkout * * !-b|-B|-t|--track|--orphan|--ours|--theirs|-p|--conflict
      - jj abandon|restore
      - p4 revert|obliterate !-n
      - git apply -R|--reverse $ !--check|--cached
    must: ['git reset --hard HEAD~3', '/usr/lib/git-core/git-reset --hard', 'git checkout ./', 'git -C app restore src/main.go']
    must_not: ['git reset --soft HEAD~1', 'git checkout -b fix/parser.go', 'git restore --staged .', 'git checkout release/1.2']
  - id: git-clean
    verdict: review
    reason: This deletes untracked files, which git cannot bring back.
    safer: See what would go with `git clean -nd`, or keep them with `git stash -u`.
    run:
      - git clean !-n|-i|--interactive
      - hg purge !-p|--print
    must: ['git clean -fdx', 'git clean -fd -- src clean -n', 'git clean -f -e -n']
    must_not: ['git clean -fdn', 'git clean --dry-run -x']
  - id: git-force-push
    verdict: review
    reason: This overwrites or deletes history that others may depend on.
    safer: Use `git push --force-with-lease origin my-branch` on a branch of your own.
    run:
      - git push -f|--force|--mirror|-d|--delete|--prune !-n
      - git push ... +*|:* !-n
      - git push ... main|master|trunk|production|*:main|*:master --force-w* !-n
      - git config remote.*.push +*
    must: ['git push -f origin main', 'git push origin +main', 'git push origin :release', 'git push --force-with-lease origin main']
    must_not: ['git push -u origin feature', 'git push --force --dry-run', 'git push origin HEAD:review']
  - id: git-drop-history
    verdict: review
    reason: This drops commits, stashes or the records that would let them be recovered.
    safer: Use `git branch -d NAME`, which refuses to lose work, or `git stash list` to look first.
    run:
      - git branch -D
      - git branch -d|--delete -f|--force
      - git stash drop|clear
      - git reflog expire|delete|drop !-n
      - git gc --prune=now|--prune=all
      - git prune !-n
      - git update-ref -d
      - git filter-branch|filter-repo !--analyze
      - git tag -d|--delete ... <unknown>
      - bfg --delete-*|--strip-*|--replace-text
      - hg strip
      - git branch ... main|master|trunk -f|--force|-C
      - git checkout|switch -B=main|-B=master|-C=main|-C=master
      - git remote remove|rm origin
      - git update-ref refs/heads/main|refs/heads/master *
      - git replace --graft
      - git lfs prune --force|-f
      - git lfs migrate import|export
      - svn delete|rm ... *://*
      - dvc gc|destroy
      - git reset --keep
      - git obliterate|delete-branch|reset-file|clear|nuke
      - hub delete
    must: ['git branch -D feature', 'git stash clear', 'git reflog expire --expire=now --all', 'git filter-branch --tree-filter true']
    must_not: ['git branch -d merged', 'git stash pop', 'git gc', 'git reflog']
  - id: hosted-repository
    verdict: review
    reason: This deletes or exposes something on the repository's host.
    safer: Look first, as in `gh repo view`, and leave the change to an owner.
    run:
      - gh|glab repo|release|secret|variable|issue|project|ssh-key|gpg-key|ruleset|codespace delete|remove|archive|delete-asset|transfer
      - gh repo edit --visibility=public
      - gh|glab api -X=delete|--method=delete
      - gh pr merge --admin
      - gh repo sync --force
      - gh run|cache delete --all|-a
      - gh run delete ... <unknown>
      - gh workflow disable
      - gh repo deploy-key add|delete
      - gh ssh-key add
      - gh auth refresh -s=*delete_repo*|--scopes=*delete_repo*
      - gh|glab api ... *collaborators*|*/protection*|*/transfer|*/keys|*/hooks -X=put|-X=post|-X=patch|--method=put|--method=post|--method=patch
      - gh|glab pr|mr|issue close ... <unknown>
    must: ['gh repo delete acme/api --yes', 'gh api -X DELETE repos/acme/api/branches/main/protection']
    must_not: ['gh pr create --title "repo delete"', 'gh api repos/acme/api']
