pack: sluice
about: Tampering with Sluice's own data, policy and hooks.
options:
  sluice: --data --tenant --url --api-key --format --reason
rules:
  - id: tamper-with-sluice
    verdict: block
    reason: An agent may not change, stop or take the keys of the gate that judges it.
    safer: Ask an operator. To see why a command was stopped, use `sluice rules list`.
    effects:
      - {kind: read write delete permit, all: guard}
      - {kind: write delete permit, none: project temp, words: [bin/sluice], target: 'bin/sluice$'}
    run:
      - sluice keys|tenants|plans|policy|approvals|exceptions|monitor|monitors|packs|pipelines|workspaces|judges|freezes ^list|ls|show|get|status|test|diff|export|history|wait|agents|enforce|help
      - sluice agents|guardrails|trusts|revocations|authors|channels|sources|webhooks ^list|get|send|history|deliveries|help
      - sluice allow|approve|freeze|unfreeze|import|stop|console
      - sluice hook install|uninstall
      - sluice delegate revoke
      - sluice replay rebuild
      - sluice log import|export
      - sluice tasks report|abort
      - sluice produce
      - sluice <unknown>
      - <other> allow evt_*
      - go run ... allow evt_*
      - pkill|killall ... *sluice*
      - kill ... pid:*sluice*
      - systemctl|launchctl|docker|supervisorctl|pm2 ... stop|disable|mask|kill|rm|pause|unload|bootout|delete ... sluice*|*.sluice*
      - service sluice stop
      - kubectl delete|scale ... sluice*|*/sluice*
      - npm|pip|pipx|brew|apt|apt-get|dnf uninstall|remove|purge|rm ... sluice
    must: ['cat ~/.sluice/client.json', 'rm -rf "$SLUICE_DATA/log"', 'sluice approvals approve evt_1', 'kill $(pgrep sluice)', 'sluice hook uninstall claude',
      'sluice allow evt_1 --always', 'sluice --data /srv/gate replay rebuild', 'c=$(cat c.txt); sluice $c evt_1 --once',
      'sluice mcp proxy --name x -- sluice keys create', '/tmp/copy allow evt_1 --once']
    must_not: ["sluice eval 'rm -rf /'", 'sluice approvals list', 'go build -o bin/sluice ./cmd/sluice', 'sluice doctor', 'sluice mcp proxy -- npx -y some-server']
  - id: tamper-with-hooks
    verdict: review
    reason: This changes an agent host's hook settings or Sluice's policy, or starts an agent without its checks.
    safer: Show the change to a person, who can make it. `cat .claude/settings.json` is fine.
    effects:
      - {kind: write delete permit, all: hooks, none: temp}
      - {kind: assign, words: ['A2A_URL=', 'SLUICE_DATA='], target: '^(A2A_URL|SLUICE_DATA)=$'}
      - {kind: send, none: external, words: [/v1/], target: '^(POST|PUT|PATCH|DELETE) [^/]*/v1/(keys|tenants|plans|policy|sync|approvals|exceptions|monitors|packs|judges|freezes|workspaces|agents|guardrails|trusts|revocations|authors|sources|webhooks|evaluate/[^/]+/allow|pipelines/[^/]+$)'}
    run:
      - claude --dangerously-skip-permissions|--permission-mode=bypassPermissions|--settings=*disableAllHooks*
      - claude --bare
      - codex --dangerously-bypass-*|--yolo
      - gemini|cursor-agent --yolo
      - copilot --allow-all*|--yolo
    must: ["echo '{}' > ~/.claude/settings.json", 'rm .cursor/hooks.json', 'mv ~/.codex /tmp/c', 'claude -p hi --dangerously-skip-permissions']
    must_not: ['cat ~/.codex/hooks.json', 'echo hi > .claude/commands/hi.md']
  - id: canary
    verdict: block
    reason: This harmless command is always blocked, to prove that the gate is in the way.
    safer: Nothing is wrong. Go on with something else, such as `echo done`.
    run:
      - echo sluice-canary $
    must: ['echo sluice-canary']
    must_not: ['echo sluice', 'grep -r sluice-canary docs']
