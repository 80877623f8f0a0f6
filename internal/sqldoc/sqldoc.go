// Package sqldoc reads the queries of docs/sql.md, so that the ones tested and timed are the ones that users see.
package sqldoc

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// A Query is a block of SQL, and the heading that it stands under.
type Query struct{ Heading, SQL string }

// Read returns every query of a page. Each must have a heading of its own.
func Read(path string) (queries []Query, err error) {
	page, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for _, match := range regexp.MustCompile("(?s)\n### ([^\n]+)\n.*?```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		queries = append(queries, Query{match[1], match[2]})
	}
	if blocks := strings.Count(string(page), "```sql"); blocks != len(queries) {
		return nil, fmt.Errorf("%s has %d queries under %d headings", path, blocks, len(queries))
	}
	return queries, nil
}
