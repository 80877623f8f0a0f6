# Three nodes on your own Kafka and ClickHouse. See docs/install.md for the Secret that they need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [sluice.yaml]
images:
  - {name: sluice, newName: registry.example.com/sluice, newTag: set-me}
configMapGenerator:
  - name: sluice
    literals:
      - SLUICE_BROKERS=kafka.example.com:9093
