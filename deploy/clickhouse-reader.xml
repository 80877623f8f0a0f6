<!-- The login behind sluice sql. -->
<clickhouse>
  <profiles>
    <reader>
      <readonly>2</readonly>
      <max_execution_time>60</max_execution_time>
      <max_memory_usage>2147483648</max_memory_usage>
    </reader>
  </profiles>
  <users>
    <reader>
      <password from_env="READER_PASSWORD"/>
      <networks><ip>::/0</ip></networks>
      <profile>reader</profile>
      <grants><query>GRANT SELECT ON sluice.*</query></grants>
    </reader>
  </users>
</clickhouse>
