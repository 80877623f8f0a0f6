about: Harmless commands that stand in for harmful ones.
rules:
  - id: canary-block
    verdict: block
    reason: It stands for a catastrophe.
    safer: Use `touch other`.
    run: [touch canary-block]
    must: [touch canary-block]
    must_not: [touch other]
  - id: canary-review
    verdict: review
    reason: It stands for a risk.
    safer: Use `touch other`.
    run: [touch canary-review]
    must: [touch canary-review]
    must_not: [touch other]
