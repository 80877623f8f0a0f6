<!-- Written at every start: changes made in the data folder are lost. -->
<clickhouse>
  <listen_host>127.0.0.1</listen_host>
  <http_port>${http_port}</http_port>
  <tcp_port>${native_port}</tcp_port>
  <users_config>users.xml</users_config>
  <timezone>UTC</timezone>
  <user_defined_path>user_defined</user_defined_path>
  <access_control_improvements>
    <!-- It lists only what the user may see, and SQL tools need it. -->
    <select_from_information_schema_requires_grant>false</select_from_information_schema_requires_grant>
  </access_control_improvements>
  <!-- A server's caches are gigabytes each. -->
  <mark_cache_size>134217728</mark_cache_size>
  <index_mark_cache_size>67108864</index_mark_cache_size>
  <!-- A user could offer its cached results to another. -->
  <query_cache><max_size_in_bytes>0</max_size_in_bytes></query_cache>
  <max_server_memory_usage_to_ram_ratio>0.5</max_server_memory_usage_to_ram_ratio>
  <memory_worker_period_ms>1000</memory_worker_period_ms>
  <merge_tree>
    <!-- Merged parts reach the disk before their sources are removed, so those need not be kept for long. -->
    <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>
    <old_parts_lifetime>30</old_parts_lifetime>
  </merge_tree>
</clickhouse>
