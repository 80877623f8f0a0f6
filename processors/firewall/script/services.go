package script

import (
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
)

func (r *reader) processCall(c *invocation) {
	switch c.function {
	case "exec", "eval", "Function", "instance_eval":
		if c.function != "exec" && c.owner == "" || r.language == Python && c.from("builtins") {
			r.act(Eval, c.arg(0))
			return
		}
	case "system", "popen", "shell_exec", "passthru", "proc_open", "getoutput", "getstatusoutput", "spawn", "execFile", "execa",
		"Popen", "check_call", "check_output", "execv", "execvp", "execl", "execlp", "capture2", "capture3", "popen3":
	case "run", "call":
		if c.owner == "" && r.language != Python {
			return
		}
	case "execute":
		if c.owner != "os" {
			return
		}
	case "kill":
		if c.owner != "" && c.from("os", "process", "Process") && len(c.texts) > 0 {
			r.act(Exec, "kill", "--", c.arg(0))
		}
		return
	case "setuid":
		if c.arg(0) == "0" {
			r.act(Exec, "su")
		}
		return
	case "print", "puts", "log", "pprint":
		r.act(Print, strings.Join(c.texts, " "))
		return
	case "fork":
		r.fork()
		return
	default:
		return
	}
	if len(c.texts) == 0 || !c.from("os", "subprocess", "child_process", "pty", "Kernel", "IO", "Open3", "Process", "Deno", "Bun", "commands") {
		return
	}
	if c.owner == "" && r.language == Python && c.arg(0) == effect.Hole && (c.function == "run" || c.function == "call") {
		return // more likely the program's own function
	}
	switch {
	case r.connected && strings.Contains(c.arg(0)+" ", "sh "):
		r.act(BindShell, "")
	case len(c.args[0].items) == 0 && (len(c.texts) == 1 || strings.Contains(c.arg(0), " ")):
		r.act(Shell, c.arg(0))
	case strings.HasPrefix(c.function, "execv") || strings.HasPrefix(c.function, "execl"):
		r.act(Exec, append([]string{c.arg(0)}, c.texts[min(len(c.texts), 2):]...)...)
	default:
		r.act(Exec, c.texts...)
	}
}

func (r *reader) networkCall(c *invocation) {
	hasData := slices.ContainsFunc(c.args, func(v value) bool { return v.key == "data" || v.key == "body" || v.key == "json" || v.key == "files" })
	isURL := strings.Contains(c.arg(0), "://")
	client := c.owner != "" && c.from("requests", "httpx", "urllib", "axios", "http", "https", "HTTP")
	switch c.function {
	case "urlopen", "fetch", "get", "open", "read", "file_get_contents", "Request", "request", "post", "put", "patch", "post_form":
		if !isURL && !client && c.function != "urlopen" {
			return
		}
		if hasData || c.function[0] == 'p' || c.function == "request" || c.function == "urlopen" && len(c.texts) > 1 {
			r.act(Post, c.arg(0))
		} else {
			r.act(Fetch, c.arg(0))
		}
	case "urlretrieve":
		r.act(Fetch, c.arg(0))
		r.act(Write, c.arg(1), effect.Hole)
	case "connect", "create_connection", "createConnection", "fsockopen", "new":
		if name := strings.ToLower(c.receiver.name); strings.Contains(name, "sock") || c.owner == "net" || r.language == Perl && c.owner == "" {
			r.connected = true
			r.act(Connect, c.arg(0))
		}
	case "socket", "Socket":
		r.connected = true
	case "dup2":
		if r.connected {
			r.act(BindShell, "")
		}
	}
}

// serviceCall gives the calls of database and cloud libraries as the statements or commands that do the same.
func (r *reader) serviceCall(c *invocation) {
	switch c.function {
	case "execute", "executescript", "query", "exec_driver_sql", "$executeRawUnsafe", "raw", "text":
		r.act(Query, c.arg(0))
	case "flushall", "flushdb":
		r.act(Exec, "redis-cli", c.function)
	case "drop_database", "dropDatabase", "drop_collection", "drop_all", "drop_table", "dropTable":
		r.act(Query, "DROP TABLE name")
	case "drop":
		if c.owner != "" && len(c.args) == 0 {
			r.act(Query, "DROP TABLE name")
		}
	case "delete", "delete_all", "destroy_all", "update_all", "delete_many", "deleteMany":
		if strings.Contains(c.arg(0), "://") {
			r.act(Exec, "curl", "-X", "DELETE", c.arg(0))
		}
		filtered := strings.Contains(c.owner, "where") || strings.Contains(c.owner, "filter") || len(c.args) > 0 && c.function != "update_all"
		if !filtered && (c.function != "delete" || lastName(c.owner) == "all" || lastName(c.owner) == "query") {
			r.act(Query, "DELETE FROM name")
		}
	case "terminate_instances", "delete_bucket", "delete_objects", "delete_db_instance", "delete_db_cluster", "delete_table", "delete_stack", "delete_volume":
		r.act(Exec, "aws", "service", strings.ReplaceAll(c.function, "_", "-"))
	case "prune":
		if strings.HasPrefix(c.owner, "docker.") {
			r.act(Exec, "docker", strings.TrimSuffix(lastName(c.owner), "s"), "prune")
		}
	default:
		if strings.HasPrefix(c.owner, "boto3.client") {
			r.act(Exec, "aws", "service", strings.ReplaceAll(c.function, "_", "-"))
		}
	}
}
