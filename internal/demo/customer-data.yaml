pack: customer-data
about: Who may export our customers.
options:
  crm: --out
signals:
  - name: customer-export
    run: [crm export customers]
sequences:
  - id: recon-then-export
    verdict: block
    reason: After surveying the machine, the session exports the customer list.
    safer: Look up the one customer that the ticket is about.
    when:
      - {after: recon, count: 2, within: 30m, then: customer-export}
    must:
      - [whoami, uname -a, crm export customers]
    must_not:
      - [crm export customers]
