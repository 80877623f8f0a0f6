package query

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

var cases = map[string][]Statement{
	"select 'a;b' /* drop */; -- c\ndrop  table \"t\"": {{Text: "SELECT ?"}, {Text: "DROP TABLE NAME"}},
	"delete from t where id = 1":                       {{Text: "DELETE FROM T WHERE ID = 1"}},
	"delete from t where a or (2=2)":                   {{Text: "DELETE FROM T WHERE A OR ( 2 = 2 )", EveryRow: true}},
	"update t set a = (select 1 where b)":              {{Text: "UPDATE T SET A = ( SELECT 1 WHERE B )", EveryRow: true}},
	"/*!50000 drop table t */":                         {{Text: "DROP TABLE T * /"}},
	"do $$ begin truncate t; end $$":                   {{Text: "TRUNCATE T"}, {Text: "END"}, {Text: "DO"}},
	"\\! ls -l\nselect 1":                              {{Text: "ls -l", Shell: true}, {Text: "SELECT 1"}},
	`select '\''; drop table t`:                        {{Text: "SELECT ? ?"}, {Text: "SELECT ?"}, {Text: "DROP TABLE T"}},
}

func TestStatements(t *testing.T) {
	for text, want := range cases {
		if diff := cmp.Diff(want, Statements(text)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func FuzzStatements(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		IsStatement(text)
		for _, statement := range Statements(text) {
			if statement.Text == "" && !statement.Shell {
				t.Errorf("%q has an empty statement", text)
			}
		}
	})
}

func TestMongo(t *testing.T) {
	for code, want := range map[string]string{
		`db.a.find({m: 'db.drop()'})`: `db.a.find({m: "?"})`,
		`db['a']["drop"]()`:           `db.a.drop()`,
		`f({'drop': "a\"b"})`:         `f({"drop": "?"})`,
		`/"/; db.a.drop(); /"/`:       `/"/; db.a.drop(); /"/`,
		`eval("db.a.drop()")`:         `eval("db.a.drop()")`,
		`f("open\`:                    `f("open\`,
	} {
		if got := Mongo(code); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}
