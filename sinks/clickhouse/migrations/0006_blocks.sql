CREATE TABLE IF NOT EXISTS blocks (
    audit_id String                 COMMENT 'Names this decision everywhere',
    time     DateTime64(3, 'UTC')   COMMENT 'When it arrived',
    tenant   LowCardinality(String) COMMENT 'Whose it is',
    verdict  LowCardinality(String) COMMENT 'allow, review or block',
    reason   String                 COMMENT 'Why it was not allowed',
    {log_columns}
) {engine} ORDER BY (tenant, time) {settings};
