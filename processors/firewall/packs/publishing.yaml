pack: publishing
about: Releasing packages to, and withdrawing them from, public registries.
rules:
  - id: publish-package
    verdict: review
    reason: A published version, or an image tag that others follow, is in use at once and cannot be taken back.
    safer: Rehearse it with `npm publish --dry-run` or `cargo publish --dry-run`.
    run:
      - npm|pnpm|yarn|bun|lerna|changeset|poetry|uv|flit|hatch|pdm|maturin|vsce|ovsx|jsr|deno publish
      - yarn npm publish
      - cargo publish !-n
      - twine upload !-r=testpypi|--repository=testpypi
      - setup.py ... upload
      - gem|nuget push
      - dotnet nuget push
      - mvn|mvnw ... deploy|release:perform
      - gradle|gradlew ... publish|*:publish|publishTo*|publishPlugins !publishToMavenLocal
      - dart|flutter pub publish
      - pod trunk push
      - mix hex.publish
      - docker ... push ... *:latest|*:stable|*:prod|*:production !localhost*
      - docker ... push -a|--all-tags
      - docker ... build --push -t=*:latest|-t=*:stable|-t=*:prod|-t=*:production|--tag=*:latest
      - helm push|cm-push
      - goreleaser release !--snapshot|--skip=*publish*
      - semantic-release|release-it !-d
    must: ['npm publish --access public', 'python -m twine upload dist/*', 'cargo publish']
    must_not: ['npm pack', 'npm run publish-docs', 'cargo publish --dry-run', 'docker push registry.example.com/api:1.4.2']
  - id: withdraw-package
    verdict: review
    reason: This withdraws a published version, or changes who controls it, and can break those who depend on it.
    safer: Release a fixed version instead, after `npm view NAME versions`.
    run:
      - npm|pnpm|yarn unpublish|deprecate
      - npm|yarn owner|access|dist-tag|token add|rm|remove|grant|revoke|set
      - cargo|gem yank !--undo
      - cargo|gem owner -a|-r|--add|--remove
      - nuget|crane|skopeo delete
      - dotnet nuget delete
      - pod trunk delete
    must: ['npm unpublish left-pad --force', 'cargo yank --version 1.0.1']
    must_not: ['npm uninstall left-pad', 'npm owner ls left-pad']
