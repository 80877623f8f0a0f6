package events

import (
	"strings"
	"testing"
	"time"
)

func FuzzParseTreeHead(f *testing.F) {
	head := TreeHead{Log: "log", Stream: "actions", Partition: 3, Size: 7, Root: make([]byte, 32), Time: time.Unix(1e9, 0), LastHash: make([]byte, 32)}
	if _, err := ParseTreeHead(head.Text()); err != nil {
		f.Fatal(err)
	}
	f.Add(head.Text() + "\n— log c2ln\n")
	f.Add(strings.Replace(head.Text(), "\n7\n", "\n07\n", 1))
	f.Fuzz(func(t *testing.T, note string) {
		if head, err := ParseTreeHead(note); err == nil && !strings.HasPrefix(note+"\n", head.Text()) {
			t.Errorf("%q was read as %q", note, head.Text())
		}
	})
}
