CREATE TABLE IF NOT EXISTS findings (
    finding_id String                 COMMENT 'Names the finding in OCSF',
    time       DateTime64(3, 'UTC')   COMMENT 'When Sluice received the action or message',
    tenant     LowCardinality(String) COMMENT 'Whose row it is',
    audit_id   String                 COMMENT 'The evaluation, scope check or message',
    agent      LowCardinality(String) COMMENT 'The agent that asked',
    gate       UInt8                  COMMENT '3 for a pattern; 0 for policy',
    rule       LowCardinality(String) COMMENT 'The rule or pattern that objected',
    verdict    LowCardinality(String) COMMENT 'What the rule asked for',
    enforced   Bool                   COMMENT 'False for a pattern that something lifted',
    matched    String                 COMMENT 'The part of the text that the rule matched',
    reason     String                 COMMENT 'Why it matters',
    earlier    Array(String)          COMMENT 'Audit ids of the events that made a pattern',
    proof      String                 COMMENT 'For an equivocation: envelopes as JSON Lines, unless they are many, old or hold a secret',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS deliveries (
    delivery_id  String                 COMMENT 'X-A2A-Delivery. It has a row when it is queued, and one for each attempt',
    time         DateTime64(3, 'UTC')   COMMENT 'When it was queued or attempted',
    tenant       LowCardinality(String) COMMENT 'Whose row it is',
    webhook      LowCardinality(String) COMMENT 'The id of the webhook',
    event        LowCardinality(String) COMMENT 'Such as evaluation.blocked',
    event_time   DateTime64(3, 'UTC')   COMMENT 'When the event happened',
    status       LowCardinality(String) COMMENT 'pending, delivered, dead or cancelled, as of this row',
    attempts     UInt16                 COMMENT 'How many there have been, as of this row',
    http_status  UInt16                 COMMENT '0 if the receiver gave none',
    error        String                 COMMENT 'Why the attempt failed',
    milliseconds UInt32                 COMMENT 'How long the attempt took',
    due          Nullable(DateTime64(3, 'UTC')) COMMENT 'When it is next tried',
    summary      String                 COMMENT 'Only in the row that queues it',
    data         String                 COMMENT 'Only in the row that queues it',
    {log_columns},
    INDEX by_id delivery_id TYPE bloom_filter GRANULARITY 1
) {engine} ORDER BY (tenant, webhook, event_time, delivery_id, log_seq) {settings};

CREATE TABLE IF NOT EXISTS embeddings (
    tenant    LowCardinality(String) COMMENT 'Whose row it is',
    allowed   Bool                   COMMENT 'True if the text was first seen allowed',
    text_hash UInt64                 COMMENT 'Of the tenant, the command and the rule',
    embedding Array(Float32)         COMMENT 'all-MiniLM-L6-v2, of the command with its rule''s description' CODEC(NONE),
    audit_id  String                 COMMENT 'This and the rest are of the first evaluation with this text',
    time      DateTime64(3, 'UTC')   COMMENT 'When Sluice received the action',
    agent     LowCardinality(String) COMMENT 'The agent that asked',
    command   String                 COMMENT 'Its first 2,000 characters, with secrets masked',
    verdict   LowCardinality(String) COMMENT 'allow, review or block',
    gate      UInt8                  COMMENT 'The gate of the ruling objection',
    rule      LowCardinality(String) COMMENT 'The rule or pattern of the ruling objection',
    source_partition UInt16                 COMMENT 'Its log_partition',
    source_seq       UInt64                 COMMENT 'Its log_seq; embedding resumes after the highest',
    INDEX by_meaning embedding TYPE vector_similarity('hnsw', 'cosineDistance', 384, 'bf16', 16, 64)
) ENGINE = MergeTree ORDER BY (tenant, allowed, text_hash) SETTINGS index_granularity = 256;
