CREATE TABLE IF NOT EXISTS expiries (
    table_name    LowCardinality(String) COMMENT 'A table from which retention has removed rows',
    log_stream    LowCardinality(String) COMMENT 'The stream of those rows',
    log_partition UInt16                 COMMENT 'Their partition',
    log_seq       UInt64                 COMMENT 'This and the next two are of the last of them, after which the sink goes on',
    log_offset    UInt64                 COMMENT 'Its Kafka offset',
    log_check     UInt64                 COMMENT 'The first 8 bytes of its record''s hash',
    cutoff        DateTime('UTC')        COMMENT 'Rows with an earlier log_time were removed',
    note          String                 COMMENT 'The cutoff, signed with the key of the checkpoints'
) ENGINE = MergeTree ORDER BY (table_name, log_stream, log_partition, log_seq) SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
