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
      - SLUICE_KAFKA_TLS=true
      - SLUICE_KAFKA_MECHANISM=SCRAM-SHA-512
      - SLUICE_KAFKA_USERNAME=sluice
      - SLUICE_KAFKA_PASSWORD_FILE=/run/sluice/kafka.password
      # It can never change.
      - SLUICE_PARTITIONS=12
      - SLUICE_REPLICATION_FACTOR=3
      - SLUICE_CLICKHOUSE=clickhouse://sluice@clickhouse.example.com:9440/sluice?secure=true
      - SLUICE_CLICKHOUSE_PASSWORD_FILE=/run/sluice/clickhouse.password
      - SLUICE_CLICKHOUSE_READER=https://reader@clickhouse.example.com:8443/sluice?secure=true
      - SLUICE_CLICKHOUSE_READER_PASSWORD_FILE=/run/sluice/reader.password
      - SLUICE_MASTER_KEY_FILE=/run/sluice/master.key
