# One Sluice node on one Apache Kafka broker and one ClickHouse server. See docs/install.md.
name: sluice

services:
  sluice:
    build: {context: .., dockerfile: deploy/Dockerfile}
    environment:
      SLUICE_BROKERS: kafka:9092
      SLUICE_REPLICATION_FACTOR: 1
      SLUICE_CLICKHOUSE: clickhouse://sluice:${WRITER_PASSWORD:?set it in deploy/.env}@clickhouse:9000/sluice
      SLUICE_CLICKHOUSE_READER: http://reader:${READER_PASSWORD:?set it in deploy/.env}@clickhouse:8123/sluice
    ports: ["127.0.0.1:7480:7480"]
    volumes: ["sluice:/data"]
    # Verdicts do not wait for ClickHouse.
    depends_on:
      kafka: {condition: service_healthy}
    mem_limit: 2g
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 45s
    restart: unless-stopped

  # It asks for no login, so its port is not published: whoever can write Sluice's own topics can forge a verdict.
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # With no replica, only a sync makes a verdict durable.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 1m
      timeout: 20s
      start_period: 2m
      start_interval: 3s
    restart: unless-stopped

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    environment:
      CLICKHOUSE_DB: sluice
      CLICKHOUSE_USER: sluice
      CLICKHOUSE_PASSWORD: ${WRITER_PASSWORD}
      READER_PASSWORD: ${READER_PASSWORD}
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./clickhouse-reader.xml:/etc/clickhouse-server/users.d/reader.xml:ro
    ulimits:
      nofile: 262144
    restart: unless-stopped

volumes:
  sluice: {}
  kafka: {}
  clickhouse: {}
