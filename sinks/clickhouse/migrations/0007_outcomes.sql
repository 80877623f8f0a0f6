CREATE TABLE IF NOT EXISTS outcomes (
    audit_id  String                 COMMENT 'The evaluation of the tool call that ran',
    time      DateTime64(3, 'UTC')   COMMENT 'When Sluice was told',
    tenant    LowCardinality(String) COMMENT 'Whose row it is',
    agent     LowCardinality(String) COMMENT 'The agent that ran it',
    session   String                 COMMENT 'The agent''s session',
    key_id    LowCardinality(String) COMMENT 'The API key that told',
    status    LowCardinality(String) COMMENT 'completed or failed',
    exit_code Nullable(Int32)        COMMENT 'The command''s exit code, if its host tells',
    {log_columns},
    INDEX by_id audit_id TYPE bloom_filter(0.001) GRANULARITY 1
) {engine} ORDER BY (tenant, time) {settings};
