CREATE TABLE IF NOT EXISTS evaluations (
    audit_id       String                 COMMENT 'Names the decision in the API, on Kafka and in OCSF',
    time           DateTime64(3, 'UTC')   COMMENT 'When Sluice received the action',
    tenant         LowCardinality(String) COMMENT 'Whose row it is',
    agent          LowCardinality(String) COMMENT 'The agent that asked',
    session        String                 COMMENT 'The agent''s session, as its caller named it',
    key_id         LowCardinality(String) COMMENT 'The API key that asked; empty for the Kafka door',
    trace_id       String                 COMMENT 'The id in the sender''s W3C traceparent header, if it had one',
    task_id        String                 COMMENT 'Set if the action was submitted as a task',
    command        String                 COMMENT 'With secrets masked',
    verdict        LowCardinality(String) COMMENT 'allow, review or block',
    allowed        Bool                   COMMENT 'True only for allow',
    gate           UInt8                  COMMENT 'The gate of the ruling objection; 0 for allow, a freeze or a scope',
    rule           LowCardinality(String) COMMENT 'The rule or pattern of the ruling objection',
    matched        String                 COMMENT 'The part of the command that the rule matched',
    reason         String                 COMMENT 'Why the ruling objection matters',
    earlier        Array(String)          COMMENT 'Audit ids of the events that made a Gate 3 pattern',
    rules          Array(LowCardinality(String)) COMMENT 'Every rule that objected, enforced or not',
    waivers        Array(LowCardinality(String)) COMMENT 'For each of rules: the id of whatever lifted it, or empty',
    pipeline       LowCardinality(String) COMMENT 'The id of the pipeline that it was sent through, if any',
    workspace      LowCardinality(String) COMMENT 'The id of the workspace whose scope applied, if any',
    judge          LowCardinality(String) COMMENT 'The model that Gate 2 asked, or self',
    approval_id    String                 COMMENT 'Set if the review could be approved; see approvals',
    policy_version UInt64                 COMMENT 'The version in policy_changes that it was decided under',
    rule_version   LowCardinality(String) COMMENT 'The version of the built-in rules',
    event_id       String                 COMMENT 'The producer''s event id or the Idempotency-Key',
    occurred_at    Nullable(DateTime64(3, 'UTC')) COMMENT 'The producer''s own time',
    cwd            String                 COMMENT 'The folder that the command was to run in',
    tool           LowCardinality(String) COMMENT 'The agent''s tool that was to run it',
    context        String                 COMMENT 'What the caller said of it, with secrets masked',
    secrets        Array(LowCardinality(String)) COMMENT 'The kinds of secret that were masked',
    {log_columns},
    INDEX by_id audit_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_agent agent TYPE bloom_filter(0.01) GRANULARITY 8,
    INDEX by_words lower(command) TYPE text(tokenizer = 'splitByNonAlpha')
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS rejected (
    audit_id  String                 COMMENT 'Names the rejection in the API, on Kafka and in OCSF',
    time      DateTime64(3, 'UTC')   COMMENT 'When Sluice received the input',
    tenant    LowCardinality(String) COMMENT 'Whose row it is',
    event_id  String                 COMMENT 'The producer''s event id, if it could be read',
    topic     LowCardinality(String) COMMENT 'Where the record was read',
    partition UInt32                 COMMENT 'Its partition in that topic',
    offset    UInt64                 COMMENT 'Its offset in that partition',
    code      LowCardinality(String) COMMENT 'The kind of fault',
    cause     String                 COMMENT 'What was wrong, in words',
    hash      String                 COMMENT 'Hex SHA-256 of the record''s value',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS ocsf (
    audit_id  String                 COMMENT 'The verdict or change that it reports',
    time      DateTime64(3, 'UTC')   COMMENT 'The OCSF event''s time',
    tenant    LowCardinality(String) COMMENT 'Whose row it is',
    class_uid UInt16                 COMMENT 'The OCSF class, such as 6003 for API Activity and 2004 for a finding',
    record    String COMMENT 'The OCSF event, as JSON',
    {log_columns},
    INDEX by_id audit_id TYPE bloom_filter(0.001) GRANULARITY 1
) {engine} ORDER BY (tenant, time) {settings};

CREATE TABLE IF NOT EXISTS policy_changes (
    audit_id  String                 COMMENT 'Names the change in the API and in OCSF',
    time      DateTime64(3, 'UTC')   COMMENT 'When Sluice received the change',
    tenant    LowCardinality(String) COMMENT 'Whose row it is',
    version   UInt64                 COMMENT 'The policy version that the change made',
    key_id    LowCardinality(String) COMMENT 'The API key that made it; empty for Sluice itself',
    operation LowCardinality(String) COMMENT 'create, update or delete',
    kind      LowCardinality(String) COMMENT 'The kind of resource, such as key, pipeline or exception',
    id        String                 COMMENT 'The resource''s id; waivers in evaluations name these',
    resource  String                 COMMENT 'The new value, as JSON; empty for a delete',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};
