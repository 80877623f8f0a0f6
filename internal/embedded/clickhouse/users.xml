<!-- Written at every start: changes made in the data folder are lost. -->
<clickhouse>
  <profiles>
    <default/>
    <!-- The engine runs as "default", which can have no password. Its own session is the only one allowed. -->
    <startup>
      <max_sessions_for_user>1</max_sessions_for_user>
    </startup>
    <reader>
      <readonly>2</readonly>
      <allow_ddl>0</allow_ddl>
      <max_execution_time>60</max_execution_time>
      <max_memory_usage>2147483648</max_memory_usage>
      <max_memory_usage_for_user>4294967296</max_memory_usage_for_user>
      <max_concurrent_queries_for_user>32</max_concurrent_queries_for_user>
      <constraints>
        <!-- 0 would mean no limit. clickhouse-go sets the time from its context's deadline. -->
        <max_execution_time><min>0.001</min><max>900</max></max_execution_time>
        <max_memory_usage><min>1</min><max>2147483648</max></max_memory_usage>
        <max_query_size><min>1</min><max>2097152</max></max_query_size>
        <max_parser_depth><min>1</min><max>1000</max></max_parser_depth>
        <max_memory_usage_for_user><const/></max_memory_usage_for_user>
        <max_concurrent_queries_for_user><const/></max_concurrent_queries_for_user>
        <!-- These name files or hosts, and this engine does not check what they name. -->
        <format_avro_schema_registry_url><const/></format_avro_schema_registry_url>
        <format_schema><const/></format_schema>
        <format_schema_source><const/></format_schema_source>
        <format_template_resultset><const/></format_template_resultset>
        <format_template_row><const/></format_template_row>
        <input_format_record_errors_file_path><const/></input_format_record_errors_file_path>
        <output_format_schema><const/></output_format_schema>
      </constraints>
    </reader>
    <!-- A view runs with its definer's rights and its caller's settings, and some settings hold SQL. This drops them all. -->
    <definer>
      <profile>reader</profile>
      <readonly>1</readonly>
      <!-- These apply a caller's conditions to the values of hidden rows. -->
      <use_skip_indexes>0</use_skip_indexes>
      <optimize_use_projections>0</optimize_use_projections>
      <optimize_use_projection_filtering>0</optimize_use_projection_filtering>
    </definer>
  </profiles>
  <users>
    <default>
      <password/>
      <profile>startup</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <grants>
        <query>GRANT SYSTEM LISTEN ON *.*</query>
      </grants>
    </default>
    <${writer}>
      <password_sha256_hex>${writer_hash}</password_sha256_hex>
      <profile>default</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <grants>
        <query>GRANT ALL ON ${database}.*</query>
        <query>GRANT ALL ON ${views}.*</query>
        <query>GRANT SET DEFINER ON "${definer}"</query>
        <query>GRANT TABLE ENGINE ON *</query>
        <query>GRANT SELECT ON system.parts</query>
      </grants>
    </${writer}>
    <${reader}>
      <password_sha256_hex>${reader_hash}</password_sha256_hex>
      <profile>reader</profile>
      <networks><ip>127.0.0.1</ip></networks>
      <default_database>${database}</default_database>
      <grants>
        <query>GRANT SELECT ON ${database}.*</query>
        <query>GRANT SELECT ON system.numbers</query>
        <query>GRANT SELECT ON system.parts</query>
      </grants>
    </${reader}>
    <${definer}>
      <password_sha256_hex>${definer_hash}</password_sha256_hex>
      <profile>definer</profile>
      <grants>
        <query>GRANT SELECT ON ${database}.*</query>
      </grants>
      <databases>
        <${database}>
          <!-- No name means every table. Not currentUser(): a native client can say who that is. -->
          <table name=""><filter>tenant = substring(authenticatedUser(), ${tenant_id_at})</filter></table>
        </${database}>
      </databases>
    </${definer}>
    ${tenants}
  </users>
</clickhouse>
