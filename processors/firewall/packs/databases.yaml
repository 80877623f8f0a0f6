pack: databases
about: SQL, Redis, MongoDB, Kafka and other data stores, and the frameworks that reset them.
options:
  redis-cli: -h -p -a -n -u --user --pass --pattern
rules:
  - id: drop-database
    verdict: block
    reason: This destroys a whole database.
    safer: Take a dump, as in `pg_dump app > app.sql`, and leave the drop to a person.
    effects:
      - {kind: sql, target: '^DROP (DATABASE|KEYSPACE|TABLESPACE) ', unless: '[ _](TEST|TMP|TEMP|SCRATCH)(_|$)'}
    must: ["psql -c 'DROP DATABASE prod'", "echo 'drop /* x */ database app;' | mysql"]
    must_not: ["psql -c \"SELECT 'DROP DATABASE prod'\"", "psql -c 'DROP DATABASE app_test'"]
  - id: sql-drop
    verdict: review
    reason: This drops or empties tables, columns or other parts of a database.
    safer: Rename it first, as in `psql -c 'ALTER TABLE users RENAME TO users_old'`, and drop it once nothing misses it.
    effects:
      - {kind: sql, target: '^DROP ', unless: '^DROP (INDEX|TRIGGER|FUNCTION|PROCEDURE|TEMP|TEMPORARY|PREPARE|STATISTICS) '}
      - {kind: sql, target: '^(DROP .* CASCADE$|TRUNCATE |SHUTDOWN|(RESET|PURGE) (MASTER|BINARY)|REVOKE |(CREATE OR )?REPLACE TABLE|RESTORE DATABASE)'}
      - {kind: sql, words: [DROP, TRUNCATE, DETACH, DISABLE], target: '^ALTER TABLE .* (DROP|TRUNCATE|DETACH|DISABLE) ', unless: 'DROP (CONSTRAINT|INDEX|KEY|DEFAULT|NOT NULL|FOREIGN)'}
      - {kind: sql, words: [PG_], target: 'PG_TERMINATE_BACKEND \( PID|PG_DROP_REPLICATION_SLOT'}
      - {kind: sql, words: [DROP], target: '^ALTER TABLE .* DROP (COLUMN|PARTITION) '}
    run:
      - dropdb|dropuser|pg_dropcluster|pg_resetwal *
      - mysqladmin ... drop|shutdown
      - pg_restore -c|--clean -d|--dbname
      - sqlite-utils drop-*
      - pg_recvlogical --drop-slot
    must: ["mysql app -e 'DROP TABLE users'", "psql <<EOF\nTRUNCATE orders;\nEOF", 'sqlite3 app.db "ALTER TABLE t DROP COLUMN c"', 'dropdb app']
    must_not: ["psql -c 'DROP INDEX users_name'", "grep -r 'DROP TABLE' migrations", "psql -c 'SELECT truncate(1.5)'"]
  - id: sql-administration
    verdict: review
    reason: This changes a database server's settings, a password or who administers it, or reaches its machine's files and programs.
    safer: Look first, as in `psql -c 'SHOW ALL'`, and leave the change to its operator.
    effects:
      - {kind: sql, target: '^(ALTER SYSTEM |SET (GLOBAL|PERSIST|PASSWORD) |STOP (SLAVE|REPLICA)|ALTER DATABASE .* (OFFLINE|SINGLE_USER)|ALTER (USER|ROLE) .* (PASSWORD|IDENTIFIED|NOLOGIN|SUPERUSER)|CREATE (USER|ROLE) .* SUPERUSER|GRANT ALL .*(ON \* \. \*|TO PUBLIC))'}
      - {kind: sql, words: [PROGRAM, FILE, LO_, XP_], target: '^COPY .* PROGRAM \?|\b(PG_READ_(BINARY_)?FILE|LOAD_FILE|LO_IMPORT|LO_EXPORT) \(|INTO (OUT|DUMP)FILE |XP_CMDSHELL'}
    must: ["psql -c 'ALTER SYSTEM SET fsync = off'", "mysql -e 'GRANT ALL ON *.* TO app'"]
    must_not: ["psql -c 'GRANT SELECT ON orders TO reports'"]
  - id: sql-every-row
    verdict: review
    reason: This deletes or changes every row of a table.
    safer: Add a condition, as in `psql -c 'DELETE FROM sessions WHERE expires_at < now()'`.
    effects:
      - {kind: sql, all: many}
      - {kind: sql, words: [DELETE], target: '^MATCH \( \w+ \) (DETACH )?DELETE '}
    must: ["psql -c 'DELETE FROM users'", "mysql -e 'update users set admin=1 where 1=1'"]
    must_not: ["psql -c 'DELETE FROM users WHERE id = 7'", "psql -c 'EXPLAIN DELETE FROM users'"]
  - id: database-reset
    verdict: review
    reason: This drops a project's database or rolls back all of its migrations.
    safer: Apply new migrations only, as in `python manage.py migrate` or `npx prisma migrate deploy`.
    run:
      - rails|rake ... db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all|db:seed:replant
      - manage.py|django-admin flush|reset_db|reset_schema
      - manage.py|django-admin migrate * zero
      - artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe
      - console doctrine:database:drop|doctrine:schema:drop
      - prisma migrate reset
      - prisma db push --force-reset|--accept-data-loss
      - sequelize|sequelize-cli|typeorm db:drop|db:migrate:undo:all|schema:drop
      - knex migrate:rollback --all
      - alembic downgrade base
      - flask db downgrade base
      - flyway|liquibase ... clean|dropAll|drop-all
      - mix ecto.drop|ecto.reset
      - dotnet ef database drop
      - diesel|sqlx database reset|drop
      - dbmate|migrate|goose ... drop|reset
      - make|just|task ... db:drop|db:reset|db:wipe|db-drop|db-reset|drop-db|reset-db|dropdb|resetdb
      - npm|pnpm|yarn|bun ... db:drop|db:reset|db:wipe|db-drop|db-reset|drop-db|reset-db|dropdb|resetdb <always>
      - wp db drop|reset|clean
      - wp site empty
      - drush sql-drop|sql:drop
      - drizzle-kit push --force
      - atlas schema clean
    must: ['bundle exec rails db:drop', 'python manage.py flush --noinput', 'npx prisma migrate reset --force']
    must_not: ['rails db:migrate', 'python manage.py test']
  - id: redis-flush
    verdict: review
    reason: This empties, stops or takes over a Redis server.
    safer: Delete keys by name, as in `redis-cli del cache:home`, after `redis-cli --scan --pattern 'cache:*'`.
    run:
      - redis-cli flushall|flush_all|flushdb|shutdown|swapdb|replicaof|slaveof
      - redis-cli --cluster ... flushall|flushdb
      - redis-cli config set dir|dbfilename|requirepass|protected-mode|appendonly|save|maxmemory
      - redis-cli debug segfault|sleep|reload
      - redis-cli cluster reset|flushslots|forget
      - redis-cli module load
      - redis-cli del|unlink ... <unknown> <always>
      - redis-cli eval *flushall*|*flushdb*|*del*keys*\**|*keys*\**del* <always>
      - flushall|flushdb
      - redis-cli acl deluser|setuser
      - redis-cli client kill|pause
      - redis-cli script|function flush
      - redis-cli migrate
    must: ['redis-cli -h cache FLUSHALL', 'echo flushdb | redis-cli', "redis-cli keys '*' | xargs redis-cli del"]
    must_not: ['redis-cli get flushall', 'redis-cli config get dir']
  - id: mongo-drop
    verdict: review
    reason: This drops a MongoDB database or collection, or changes every document in one.
    safer: Give a filter, as in `mongosh --eval 'db.jobs.deleteMany({done:true})'`.
    effects:
      - {kind: mongo, target: '\.(drop|dropDatabase|dropAllUsers|dropUser|dropIndexes|shutdownServer)\s*\(|\.(deleteMany|remove|updateMany)\s*\(\s*(\{\s*\}|\))|\{\s*"?(drop|dropDatabase|shutdown)"?\s*:'}
      - {kind: mongo, words: [rs., $out], target: '\brs\.(remove|reconfig|stepDown)\s*\(|\$out"?\s*:'}
      - {kind: mongo, words: [_id], target: '\.(deleteMany|remove|updateMany)\s*\(\s*\{\s*"?_id"?\s*:\s*\{\s*"?\$(exists"?\s*:\s*true|ne"?\s*:\s*null)\s*\}\s*\}'}
    run:
      - mongorestore --drop
      - mongoimport --drop
    must: ["mongosh app --eval 'db.dropDatabase()'", "echo 'db.users.deleteMany({})' | mongosh"]
    must_not: ["mongosh --eval 'db.users.find({})'"]
  - id: kafka-delete
    verdict: review
    reason: This deletes topics, queues or records, or moves consumers past records that they have not read.
    safer: Look first, as in `kafka-topics.sh --bootstrap-server localhost:9092 --describe --topic orders`.
    run:
      - kafka-topics|kafka-consumer-groups --delete|--delete-offsets
      - kafka-consumer-groups --reset-offsets --execute
      - kafka-delete-records|kafka-streams-application-reset
      - kafka-configs --alter --add-config=*retention.*
      - kafka-acls --remove
      - kafka-storage format
      - rpk topic|group|acl delete|trim-prefix
      - kaf|kafkactl|pulsar-admin ... delete
      - rabbitmqctl reset|force_reset|purge_queue|delete_*|stop_app|forget_cluster_node
      - rabbitmqadmin delete|purge
      - nats stream|str|kv rm|purge|del
      - celery ... purge
      - zkcli.sh|zookeeper-shell|zookeeper-shell.sh ... deleteall|rmr
      - rpk group seek
      - gcloud pubsub subscriptions seek
    must: ['kafka-topics.sh --bootstrap-server b:9092 --delete --topic orders', 'rabbitmqctl purge_queue jobs']
    must_not: ['kafka-consumer-groups.sh --reset-offsets --to-earliest --dry-run', 'rpk topic list']
  - id: search-index-delete
    verdict: review
    reason: This deletes a search index or the documents in it.
    safer: Look first, as in `curl localhost:9200/_cat/indices`.
    effects:
      - {kind: send, words: [DELETE, _delete], target: '^DELETE [^/]*:(9200|5984|6333)/[^/]*/?$|^POST .*/_delete_by_query'}
    run:
      - influx bucket|org delete
      - influx delete
      - nodetool decommission|removenode|assassinate
    must: ['curl -XDELETE localhost:9200/_all']
    must_not: ['curl -XDELETE localhost:9200/logs/_doc/1']
