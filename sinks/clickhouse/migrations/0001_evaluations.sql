CREATE TABLE IF NOT EXISTS evaluations (
    audit_id       String                 COMMENT 'Names the decision in the API, on Kafka and in OCSF',
    time           DateTime64(3, 'UTC')   COMMENT 'When Sluice received the action',
    tenant         LowCardinality(String),
    agent          LowCardinality(String),
    session        String,
    key_id         LowCardinality(String) COMMENT 'The API key that asked; empty for the Kafka door',
    task_id        String                 COMMENT 'Set if the action was submitted as a task',
    command        String                 COMMENT 'With secrets masked',
    verdict        LowCardinality(String) COMMENT 'allow, review or block',
    allowed        Bool                   COMMENT 'True only for allow',
    gate           UInt8                  COMMENT 'The gate of the ruling objection; 0 for allow, a freeze or a scope',
    rule           LowCardinality(String) COMMENT 'The rule or pattern of the ruling objection',
    matched        String                 COMMENT 'The part of the command that the rule matched',
    reason         String,
    earlier        Array(String)          COMMENT 'Audit ids of the events that made a Gate 3 pattern',
    rules          Array(LowCardinality(String)) COMMENT 'Every rule that objected, enforced or not',
    waivers        Array(LowCardinality(String)) COMMENT 'For each of rules: the id of whatever lifted it, or empty',
    pipeline       LowCardinality(String),
    workspace      LowCardinality(String),
    judge          LowCardinality(String) COMMENT 'The model that Gate 2 asked, or self',
    approval_id    String                 COMMENT 'Set if the review could be approved; see approvals',
    policy_version UInt64                 COMMENT 'The version in policy_changes that it was decided under',
    rule_version   LowCardinality(String) COMMENT 'The version of the built-in rules',
    event_id       String                 COMMENT 'The producer''s event id or the Idempotency-Key',
    occurred_at    Nullable(DateTime64(3, 'UTC')) COMMENT 'The producer''s own time',
    cwd            String,
    tool           LowCardinality(String),
    context        String,
    secrets        Array(LowCardinality(String)) COMMENT 'The kinds of secret that were masked',
    {log_columns},
    INDEX by_id audit_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_words lower(command) TYPE text(tokenizer = 'splitByNonAlpha')
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS rejected (
    audit_id  String,
    time      DateTime64(3, 'UTC'),
    tenant    LowCardinality(String),
    event_id  String                 COMMENT 'The producer''s event id, if it could be read',
    topic     LowCardinality(String) COMMENT 'Where the record was read',
    partition UInt32,
    offset    UInt64,
    code      LowCardinality(String),
    cause     String,
    hash      String                 COMMENT 'Hex SHA-256 of the record''s value',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS ocsf (
    audit_id  String,
    time      DateTime64(3, 'UTC'),
    tenant    LowCardinality(String),
    class_uid UInt16,
    record    String COMMENT 'The OCSF event, as JSON',
    {log_columns},
    INDEX by_id audit_id TYPE bloom_filter(0.001) GRANULARITY 1
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS policy_changes (
    audit_id  String,
    time      DateTime64(3, 'UTC'),
    tenant    LowCardinality(String),
    version   UInt64                 COMMENT 'The policy version that the change made',
    key_id    LowCardinality(String) COMMENT 'The API key that made it; empty for Sluice itself',
    operation LowCardinality(String) COMMENT 'create, update or delete',
    kind      LowCardinality(String),
    id        String,
    resource  String                 COMMENT 'The new value, as JSON; empty for a delete',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};
