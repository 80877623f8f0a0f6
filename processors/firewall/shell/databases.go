package shell

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/query"
)

// databaseClient finds the statements given to a database's client by option, operand, file or input.
func (in *interp) databaseClient(c invocation) (Value, bool) {
	var inline, files, valued names
	switch c.name {
	case "psql", "pgcli":
		inline, files, valued = "-c --command", "-f --file", "-c -f -h -p -U -d -v -o -F -P --command --file"
	case "mysql", "mariadb", "mycli", "cockroach", "cqlsh", "trino", "presto", "hive", "beeline", "spark-sql":
		inline, files, valued = "-e --execute -execute", "--file", "-e -h -P -u -D -S --execute -execute --file"
		c.args = withoutPassword(c.args)
	case "clickhouse-client", "clickhouse", "snowsql", "snow", "sqlcmd", "impala-shell":
		inline, files, valued = "-q -Q --query", "-i -f --queries-file", "-q -Q -i -f -h -u -S -U -P -d --query --queries-file"
	case "sqlite3", "sqlite", "duckdb", "bq", "sqlplus", "turso", "cypher-shell", "sqlite-utils", "usql", "litecli":
		inline, files, valued = "-c -cmd", "-init", "-c -cmd -init -separator"
	case "wrangler", "influx":
		inline, files, valued = "--command -execute", "--file", "--command -execute --file"
	case "mongo", "mongosh":
		in.mongo(c)
		return unknown, true
	case "pg_dump", "pg_dumpall", "mysqldump", "mariadb-dump", "mongodump", "mongoexport":
		o := in.options(withoutPassword(c.args), "-f --file --result-file --out")
		file, _ := o.value("-f --file --result-file --out --archive")
		return in.writeOrPrint(file.Text, Value{Text: effect.Hole, Flow: &Flow{Tags: effect.Private, Origin: c.name}}), true
	case "redis-cli":
		in.redis(c)
		return unknown, true
	default:
		return Value{}, false
	}
	o := in.options(c.args, valued)
	if dryRun, ok := o.value("--dry_run"); ok && c.name == "bq" && dryRun.Text == "" && !o.has("--nodry_run") {
		return unknown, true
	}
	statements, out := o.values(inline), unknown
	if inline == "-c -cmd" {
		statements = append(statements, o.operands...)
		if class := in.place.Classify(in.resolve(o.operand(0))); class.Any(secrets) {
			in.read(o.operands[0], 0)
		} else if (class.Any(effect.Temp) || o.operand(0) == ":memory:") && !reachesOut(joinWords(append(statements, c.stdin)).Text) {
			return unknown, true // a scratch database
		}
	}
	for _, statement := range append(statements, in.readAll(o.values(files), Value{}, 0), c.stdin) {
		in.sql(statement)
		if text := strings.ToUpper(statement.Text); strings.Contains(text, "'DROP ") || strings.Contains(text, "'TRUNCATE ") {
			out.Text = "DROP TABLE " + effect.Hole + ";" // a query that writes statements for another client
		}
	}
	return out, true
}

// reachesOut reports whether a script for SQLite may act on more than the database that it was started with.
func reachesOut(script string) bool {
	script = strings.ToLower(script)
	return slices.ContainsFunc([]string{".sh", ".sy", ".open", "attach"}, func(word string) bool { return strings.Contains(script, word) })
}

// withoutPassword drops MySQL's -pSECRET, whose letters are not options.
func withoutPassword(args []Value) []Value {
	var kept []Value
	for _, arg := range args {
		if !strings.HasPrefix(arg.Text, "-p") {
			kept = append(kept, arg)
		}
	}
	return kept
}

// readable reports whether text given to a database can be judged, and objects if it hides what it is.
func (in *interp) readable(text Value) bool {
	bare := strings.TrimSpace(text.Text)
	if bare == effect.Mask || bare == effect.Hole && text.has(effect.Downloaded) {
		in.execute(text, effect.Stored.When(text.has(effect.Downloaded)))
	}
	return bare != "" && bare != effect.Hole && in.spend(len(bare))
}

func (in *interp) sql(text Value) {
	defer in.enter(text)()
	if !in.readable(text) {
		return
	}
	for _, statement := range query.Statements(text.Text) {
		if statement.Shell {
			in.childShell(text.with(statement.Text), nil, Value{})
		} else if in.spend(0) {
			in.emit(effect.SQL, statement.Text, effect.Many.When(statement.EveryRow), text.Flow)
		}
	}
}

func (in *interp) mongo(c invocation) {
	o := in.options(c.args, "--eval -f --file")
	scripts := append(o.values("--eval"), c.stdin)
	for _, file := range append(o.values("-f --file"), o.operands...) {
		if strings.HasSuffix(file.Text, ".js") {
			scripts = append(scripts, in.read(file, 0))
		}
	}
	for _, code := range scripts {
		leave := in.enter(code)
		if in.readable(code) {
			in.emit(effect.Mongo, query.Mongo(code.Text), 0, code.Flow)
		}
		leave()
	}
}

// redis judges each line of input, or a quoted command, as if it were the client's arguments.
func (in *interp) redis(c invocation) {
	lines := c.stdin.lines()
	if o := in.leading(c.args, "-h -p -a -n -u"); len(o.operands) == 1 && strings.Contains(o.operand(0), " ") {
		lines = o.operands
	}
	for _, line := range lines {
		if words := line.split(" \t\r"); line.known() && len(words) > 0 {
			in.call(append(literals(c.name), words...), Value{})
		}
	}
}
