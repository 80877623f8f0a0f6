package clickhouse

import "context"

// Ping returns nil if the server answers this login.
func (db *DB) Ping(ctx context.Context) error { return db.conn.Ping(ctx) }
