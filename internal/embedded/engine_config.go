package embedded

import (
	"crypto/sha256"
	_ "embed" // for the two configuration files
	"fmt"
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

// engineFiles returns ClickHouse's configuration by file name. It holds the
// passwords only as hashes.
func engineFiles(cfg EngineConfig, ports childPorts) map[string]string {
	hash := func(l Login) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(l.Password))) }
	values := map[string]string{
		"http_port": strconv.Itoa(ports.HTTP), "native_port": strconv.Itoa(ports.Native), "database": cfg.Database,
		"writer": cfg.Writer.Username, "writer_hash": hash(cfg.Writer),
		"reader": cfg.Reader.Username, "reader_hash": hash(cfg.Reader),
	}
	fill := func(text string) string { return os.Expand(text, func(name string) string { return values[name] }) }
	files := map[string]string{"config.xml": fill(configXML), "users.xml": fill(usersXML)}
	for _, name := range blockedFunctions {
		files["user_defined/function_"+name+".sql"] = fmt.Sprintf("CREATE FUNCTION %s AS x -> throwIf(1, '%[1]s() is not allowed')", name)
	}
	return files
}
