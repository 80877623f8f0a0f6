package admit

import (
	"regexp"
	"strings"
	"testing"

	"example.com/sluice/events"
)

const someTrace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func TestTraceKeepsOnlyWhatIsValid(t *testing.T) {
	for _, c := range []struct {
		parents, states []string
		parent, state   string
	}{
		{[]string{" " + someTrace + "\t"}, []string{"a=1", "b=2"}, someTrace, "a=1,b=2"},
		{[]string{"cc" + someTrace[2:] + "-what-comes-later"}, nil, someTrace, ""},
		{[]string{someTrace}, []string{"a=1\r\nX-Evil: 1"}, someTrace, ""},
		{[]string{someTrace}, []string{"a=" + strings.Repeat("x", 250), "b=" + strings.Repeat("x", 250), "c=12345678"}, someTrace, ""},
		{[]string{someTrace}, []string{"a=ghp_" + strings.Repeat("Qx9", 12)}, someTrace, ""},
		{nil, []string{"a=1"}, "", ""},
		{[]string{someTrace, someTrace}, nil, "", ""},
		{[]string{someTrace + "-more"}, []string{"a=1"}, "", ""},
		{[]string{"ff" + someTrace[2:]}, nil, "", ""},
		{[]string{strings.ToUpper(someTrace)}, nil, "", ""},
		{[]string{strings.Replace(someTrace, "35", "3g", 1)}, nil, "", ""},
		{[]string{"00-" + strings.Repeat("0", 32) + someTrace[35:]}, nil, "", ""},
		{[]string{someTrace[:36] + "0000000000000000-01"}, nil, "", ""},
	} {
		var stamp events.Stamp
		if Trace(&stamp, c.parents, c.states); stamp.Traceparent != c.parent || stamp.Tracestate != c.state {
			t.Errorf("%q and %q gave %q and %q", c.parents, c.states, stamp.Traceparent, stamp.Tracestate)
		}
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(someTrace, "a=1,b@c=2")
	valid := regexp.MustCompile(`^(00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}[ -~]{0,512})?$`)
	f.Fuzz(func(t *testing.T, parent, state string) {
		var stamp events.Stamp
		if Trace(&stamp, []string{parent}, []string{state}); !valid.MatchString(stamp.Traceparent + stamp.Tracestate) {
			t.Errorf("%q and %q are no headers", stamp.Traceparent, stamp.Tracestate)
		}
	})
}
