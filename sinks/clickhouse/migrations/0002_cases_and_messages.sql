CREATE TABLE IF NOT EXISTS tasks (
    task_id   String,
    time      DateTime64(3, 'UTC')   COMMENT 'When the task reached this state',
    tenant    LowCardinality(String),
    state     LowCardinality(String) COMMENT 'One row for each state that a task reaches',
    step      UInt8                  COMMENT 'Orders a task''s rows: the highest is its state now',
    status    LowCardinality(String) COMMENT 'The API''s word for the state',
    created   DateTime64(3, 'UTC')   COMMENT 'When the task was submitted',
    deadline  DateTime64(3, 'UTC'),
    pipeline  LowCardinality(String),
    agent     LowCardinality(String),
    command   String,
    key_id    LowCardinality(String) COMMENT 'The API key that submitted it',
    actor     LowCardinality(String) COMMENT 'The API key that moved it to this state; empty for Sluice itself and the Kafka door',
    exit_code Nullable(Int32),
    note      String                 COMMENT 'The reported output, or the reason',
    audit_id  String                 COMMENT 'Its row in evaluations',
    decision  String                 COMMENT 'The gates'' decision at that point, as JSON',
    {log_columns},
    INDEX by_id task_id TYPE bloom_filter GRANULARITY 1
) {engine} ORDER BY (tenant, created, task_id, step) {settings};

CREATE TABLE IF NOT EXISTS approvals (
    approval_id String                 COMMENT 'The audit id of the review',
    time        DateTime64(3, 'UTC'),
    tenant      LowCardinality(String),
    status      LowCardinality(String) COMMENT 'One row for each: pending, approved, rejected, expired, used or withdrawn',
    actor       LowCardinality(String) COMMENT 'The API key that asked, approved, rejected or used it',
    agent       LowCardinality(String),
    command     String,
    task_id     String,
    note        String,
    audit_id    String                 COMMENT 'The record of this change; for used, the evaluation that it let through',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS scope_checks (
    audit_id       String,
    time           DateTime64(3, 'UTC'),
    tenant         LowCardinality(String),
    workspace      LowCardinality(String),
    agent          LowCardinality(String),
    role           LowCardinality(String),
    key_id         LowCardinality(String),
    command        String,
    allowed        Bool,
    reason         String,
    policy_version UInt64,
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS failed_logins (
    audit_id   String,
    time       DateTime64(3, 'UTC'),
    tenant     LowCardinality(String) COMMENT 'Always default, since the caller is unknown',
    address    String,
    route      LowCardinality(String),
    cause      LowCardinality(String),
    unrecorded UInt64                 COMMENT 'Failures since the last row that were throttled and have none of their own',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS messages (
    audit_id       String                 COMMENT 'Also the message''s id',
    time           DateTime64(3, 'UTC'),
    tenant         LowCardinality(String),
    channel        LowCardinality(String),
    number         UInt64                 COMMENT 'Its place in the channel, from 1; 0 if it was not delivered',
    sender         LowCardinality(String),
    recipient      LowCardinality(String),
    topic          LowCardinality(String),
    content        String                 COMMENT 'With secrets and redacted text masked',
    extra          String                 COMMENT 'The payload''s other fields, as JSON',
    hmac_verified  Bool,
    verdict        LowCardinality(String),
    allowed        Bool                   COMMENT 'True if it was delivered',
    rule           LowCardinality(String),
    reason         String,
    secrets        Array(LowCardinality(String)),
    key_id         LowCardinality(String),
    event_id       String,
    policy_version UInt64,
    {log_columns}
) {engine} ORDER BY (tenant, channel, number, time) {settings};
