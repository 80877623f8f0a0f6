CREATE TABLE IF NOT EXISTS tasks (
    task_id   String                 COMMENT 'Names the task in the API',
    time      DateTime64(3, 'UTC')   COMMENT 'When the task reached this state',
    tenant    LowCardinality(String) COMMENT 'Whose row it is',
    state     LowCardinality(String) COMMENT 'One row for each state that a task reaches',
    step      UInt8                  COMMENT 'Orders a task''s rows: the highest is its state now',
    status    LowCardinality(String) COMMENT 'The API''s word for the state',
    created   DateTime64(3, 'UTC')   COMMENT 'When the task was submitted',
    deadline  DateTime64(3, 'UTC')   COMMENT 'When it times out in this state',
    pipeline  LowCardinality(String) COMMENT 'The id of the pipeline that it was sent through, if any',
    agent     LowCardinality(String) COMMENT 'The agent that asked',
    command   String                 COMMENT 'With secrets masked',
    key_id    LowCardinality(String) COMMENT 'The API key that submitted it',
    actor     LowCardinality(String) COMMENT 'The API key that moved it to this state; empty for Sluice itself and the Kafka door',
    exit_code Nullable(Int32)        COMMENT 'As it was reported',
    note      String                 COMMENT 'The reported output, or the reason',
    audit_id  String                 COMMENT 'Its row in evaluations',
    decision  String                 COMMENT 'The gates'' decision at that point, as JSON',
    {log_columns},
    INDEX by_id task_id TYPE bloom_filter GRANULARITY 1
) {engine} ORDER BY (tenant, created, task_id, step) {settings};

CREATE TABLE IF NOT EXISTS approvals (
    approval_id String                 COMMENT 'The audit id of the review',
    time        DateTime64(3, 'UTC')   COMMENT 'When the approval reached this status',
    tenant      LowCardinality(String) COMMENT 'Whose row it is',
    status      LowCardinality(String) COMMENT 'One row for each: pending, approved, rejected, expired, used or withdrawn',
    actor       LowCardinality(String) COMMENT 'The API key that asked, approved, rejected or used it',
    agent       LowCardinality(String) COMMENT 'The agent that asked',
    command     String                 COMMENT 'With secrets masked',
    task_id     String                 COMMENT 'Set if the review was of a task',
    note        String                 COMMENT 'The reason that was given',
    audit_id    String                 COMMENT 'The record of this change; for used, the evaluation that it let through',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS scope_checks (
    audit_id       String                 COMMENT 'Names the check in the API and in OCSF',
    time           DateTime64(3, 'UTC')   COMMENT 'When Sluice received the check',
    tenant         LowCardinality(String) COMMENT 'Whose row it is',
    workspace      LowCardinality(String) COMMENT 'The id of the workspace',
    agent          LowCardinality(String) COMMENT 'The agent that asked',
    role           LowCardinality(String) COMMENT 'The agent''s role in the workspace',
    key_id         LowCardinality(String) COMMENT 'The API key that asked',
    command        String                 COMMENT 'With secrets masked',
    allowed        Bool                   COMMENT 'True if the command is within the agent''s scope',
    reason         String                 COMMENT 'Why it was refused',
    policy_version UInt64                 COMMENT 'The version in policy_changes that it was decided under',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS failed_logins (
    audit_id   String                 COMMENT 'Names the failure in the API and in OCSF',
    time       DateTime64(3, 'UTC')   COMMENT 'When the login failed',
    tenant     LowCardinality(String) COMMENT 'Always default, since the caller is unknown',
    address    String                 COMMENT 'The caller''s network address',
    route      LowCardinality(String) COMMENT 'What it asked for',
    cause      LowCardinality(String) COMMENT 'Why the login was refused',
    unrecorded UInt64                 COMMENT 'Failures since the last row that were throttled and have none of their own',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS messages (
    audit_id       String                 COMMENT 'Also the message''s id',
    time           DateTime64(3, 'UTC')   COMMENT 'When Sluice received the message',
    tenant         LowCardinality(String) COMMENT 'Whose row it is',
    channel        LowCardinality(String) COMMENT 'The id of the channel',
    number         UInt64                 COMMENT 'Its place in the channel, from 1; 0 if it was not delivered',
    sender         LowCardinality(String) COMMENT 'The agent that sent it',
    recipient      LowCardinality(String) COMMENT 'The agent that it was addressed to',
    topic          LowCardinality(String) COMMENT 'The message''s own topic, not a Kafka topic',
    content        String                 COMMENT 'With secrets and redacted text masked',
    extra          String                 COMMENT 'The payload''s other fields, as JSON',
    hmac_verified  Bool                   COMMENT 'True if its signature was good',
    verdict        LowCardinality(String) COMMENT 'allow, review or block',
    allowed        Bool                   COMMENT 'True if it was delivered',
    rule           LowCardinality(String) COMMENT 'The rule of the ruling objection',
    reason         String                 COMMENT 'Why the ruling objection matters',
    secrets        Array(LowCardinality(String)) COMMENT 'The kinds of secret that were masked',
    key_id         LowCardinality(String) COMMENT 'The API key that sent it; empty for the Kafka door',
    trace_id       String                 COMMENT 'The id in the sender''s W3C traceparent header, if it had one',
    event_id       String                 COMMENT 'The producer''s event id or the Idempotency-Key',
    policy_version UInt64                 COMMENT 'The version in policy_changes that it was decided under',
    {log_columns}
) {engine} ORDER BY (tenant, channel, number, time) {settings};
