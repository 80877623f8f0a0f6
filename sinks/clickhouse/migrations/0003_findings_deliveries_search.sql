CREATE TABLE IF NOT EXISTS findings (
    finding_id String,
    time       DateTime64(3, 'UTC'),
    tenant     LowCardinality(String),
    audit_id   String                 COMMENT 'The evaluation, scope check or message',
    agent      LowCardinality(String),
    gate       UInt8                  COMMENT '3 for a pattern; 0 for policy',
    rule       LowCardinality(String),
    verdict    LowCardinality(String) COMMENT 'What the rule asked for',
    enforced   Bool                   COMMENT 'False for a pattern that something lifted',
    matched    String,
    reason     String,
    earlier    Array(String)          COMMENT 'Audit ids of the events that made a pattern',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS deliveries (
    delivery_id  String                 COMMENT 'X-A2A-Delivery. It has a row when it is queued, and one for each attempt',
    time         DateTime64(3, 'UTC'),
    tenant       LowCardinality(String),
    webhook      LowCardinality(String),
    event        LowCardinality(String),
    event_time   DateTime64(3, 'UTC'),
    status       LowCardinality(String) COMMENT 'pending, delivered, dead or cancelled, as of this row',
    attempts     UInt16,
    http_status  UInt16                 COMMENT '0 if the receiver gave none',
    error        String,
    milliseconds UInt32,
    due          Nullable(DateTime64(3, 'UTC')) COMMENT 'When it is next tried',
    summary      String                 COMMENT 'Only in the row that queues it',
    data         String                 COMMENT 'Only in the row that queues it',
    {log_columns},
    INDEX by_id delivery_id TYPE bloom_filter GRANULARITY 1
) {engine} ORDER BY (tenant, webhook, event_time, delivery_id, log_seq) {settings};

CREATE TABLE IF NOT EXISTS embeddings (
    tenant    LowCardinality(String),
    allowed   Bool,
    text_hash UInt64                 COMMENT 'Of the tenant, the command and the rule',
    embedding Array(Float32)         COMMENT 'all-MiniLM-L6-v2, of the command with its rule''s description' CODEC(NONE),
    audit_id  String                 COMMENT 'This and the rest are of the first evaluation with this text',
    time      DateTime64(3, 'UTC'),
    agent     LowCardinality(String),
    command   String,
    verdict   LowCardinality(String),
    gate      UInt8,
    rule      LowCardinality(String),
    source_partition UInt16,
    source_seq       UInt64,
    INDEX by_meaning embedding TYPE vector_similarity('hnsw', 'cosineDistance', 384, 'bf16', 16, 64)
) ENGINE = MergeTree ORDER BY (tenant, allowed, text_hash) SETTINGS index_granularity = 256;
