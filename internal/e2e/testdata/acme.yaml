pack: acme
about: A deployment tool.
rules:
  - id: acme.retire
    verdict: block
    reason: This removes a whole environment.
    safer: See what would go with `deployctl plan staging`.
    run:
      - deployctl retire
    must: ['deployctl retire staging']
    must_not: ['deployctl status']
