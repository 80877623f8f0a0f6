package embedded

import (
	"crypto/rand"
	"crypto/sha256"
	_ "embed" // for the two configuration files
	"fmt"
	"maps"
	"os"
	"strconv"
)

var (
	//go:embed clickhouse/config.xml
	configXML string
	//go:embed clickhouse/users.xml
	usersXML string
)

// blockedFunctions can reach files or the network, and no grant covers them in
// this engine. Each is hidden by a SQL function of the same name that fails.
var blockedFunctions = []string{"file", "catboostEvaluate", "hasColumnInTable", "formatRow", "formatRowNoNewline"}

// tenantXML has no space between its elements: the engine walks past every
// node before a user for each of that user's settings.
const tenantXML = "<%[1]s><password_sha256_hex>%[2]s</password_sha256_hex><profile>reader</profile>" +
	"<default_database>%[3]s</default_database><grants><query>GRANT SELECT ON %[3]s.*</query></grants></%[1]s>"

// names are what the configuration and the views' SQL have in common.
func (cfg *EngineConfig) names() map[string]string {
	// No other user's name has a dash there. With a dot in it, the engine would drop its row policy without a word.
	return map[string]string{"database": cfg.Database, "views": cfg.Database + "_tenant", "definer": "tenant-views"}
}

func filler(values map[string]string) func(string) string {
	return func(text string) string { return os.Expand(text, func(name string) string { return values[name] }) }
}

// engineFiles returns ClickHouse's configuration by file name. It holds the
// passwords only as hashes.
func engineFiles(cfg EngineConfig, ports childPorts, tenants map[string]Login) map[string]string {
	hash := func(l Login) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(l.Password))) }
	values := cfg.names()
	var users []byte
	for _, login := range tenants {
		users = fmt.Appendf(users, tenantXML, login.Username, hash(login), values["views"])
	}
	maps.Copy(values, map[string]string{
		"http_port": strconv.Itoa(ports.HTTP), "native_port": strconv.Itoa(ports.Native),
		"writer": cfg.Writer.Username, "writer_hash": hash(cfg.Writer),
		"reader": cfg.Reader.Username, "reader_hash": hash(cfg.Reader),
		"definer_hash": hash(Login{Password: rand.Text()}), // nobody logs in as it
		"tenants":      string(users), "tenant_id_at": strconv.Itoa(len(tenantUserPrefix) + 1),
	})
	fill := filler(values)
	files := map[string]string{"config.xml": fill(configXML), "users.xml": fill(usersXML)}
	for _, name := range blockedFunctions {
		files["user_defined/function_"+name+".sql"] = fmt.Sprintf("CREATE FUNCTION %s AS x -> throwIf(1, '%[1]s() is not allowed')", name)
	}
	return files
}
