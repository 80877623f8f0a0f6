package shell

import "strings"

// names is a list of words separated by spaces, such as "-o --output".
type names string

func (list names) has(word string) bool {
	for rest := string(list); word != ""; {
		at := strings.Index(rest, word)
		if at < 0 {
			break
		}
		end := at + len(word)
		if (at == 0 || rest[at-1] == ' ') && (end == len(rest) || rest[end] == ' ') {
			return true
		}
		_, rest, _ = strings.Cut(rest[at:], " ")
	}
	return false
}

type flag struct {
	name  string
	value Value
}

// options is a command line split as getopt would.
type options struct {
	flags    []flag
	operands []Value
}

// shortFlags holds "-a", "-b" and so on at twice their character's code, so that naming one allocates nothing.
const shortFlags = "-0-1-2-3-4-5-6-7-8-9-:-;-<-=->-?-@-A-B-C-D-E-F-G-H-I-J-K-L-M-N-O-P-Q-R-S-T-U-V-W-X-Y-Z-[-\\-]-^-_-`" +
	"-a-b-c-d-e-f-g-h-i-j-k-l-m-n-o-p-q-r-s-t-u-v-w-x-y-z"

// options splits args, in which options and operands may be mixed. Those in valued take a value.
func (in *interp) options(args []Value, valued names) options {
	o := options{flags: in.flags.take(len(args) + 2), operands: in.values.take(len(args))}
	for len(args) > 0 {
		var ended bool
		if args, ended = o.takeFlags(args, valued); ended {
			o.operands = append(o.operands, args...)
			break
		}
		if len(args) > 0 {
			o.operands, args = append(o.operands, args[0]), args[1:]
		}
	}
	return o
}

// leading splits args whose options end at the first operand, as a wrapper's do.
func (in *interp) leading(args []Value, valued names) options {
	o := options{flags: in.flags.take(4)}
	o.operands, _ = o.takeFlags(args, valued)
	return o
}

// resume skips n operands of a leading split, and takes the options after them too.
func (o options) resume(n int, valued names) options {
	o.operands, _ = o.takeFlags(o.from(n), valued)
	return o
}

// takeFlags consumes options up to an operand or "--", and says whether it was the latter.
func (o *options) takeFlags(args []Value, valued names) (rest []Value, ended bool) {
	for len(args) > 0 && len(args[0].Text) > 1 && args[0].Text[0] == '-' {
		arg := args[0]
		args = args[1:]
		if arg.Text == "--" {
			return args, true
		}
		name, value, attached := strings.Cut(arg.Text, "=")
		if arg.Text[1] != '-' && (len(name) <= 2 || !valued.has(name)) {
			name, value = o.takeCluster(arg.Text, valued)
			attached = value != ""
		}
		switch {
		case name == "":
		case !attached && len(args) > 0 && valued.has(name):
			o.flags, args = append(o.flags, flag{name, args[0]}), args[1:]
		default:
			o.flags = append(o.flags, flag{name, arg.with(value)})
		}
	}
	return args, false
}

// takeCluster consumes the letters of -abc up to one that takes a value, and returns that one with the rest.
func (o *options) takeCluster(cluster string, valued names) (name, value string) {
	for i := 1; i < min(len(cluster), 64); i++ {
		if cluster[i] < '0' || cluster[i] > 'z' {
			continue
		}
		at := 2 * int(cluster[i]-'0')
		if name = shortFlags[at : at+2]; valued.has(name) {
			return name, cluster[i+1:]
		}
		o.flags = append(o.flags, flag{name: name})
	}
	return "", ""
}

func (o *options) has(list names) bool {
	_, ok := o.value(list)
	return ok
}

// value returns the last value of any of the listed options.
func (o *options) value(list names) (v Value, ok bool) {
	for _, f := range o.flags {
		if list.has(f.name) {
			v, ok = f.value, true
		}
	}
	return v, ok
}

func (o *options) values(list names) []Value {
	var all []Value
	for _, f := range o.flags {
		if list.has(f.name) {
			all = append(all, f.value)
		}
	}
	return all
}

// operand returns the text of the i-th operand, or "".
func (o *options) operand(i int) string {
	if i < len(o.operands) {
		return o.operands[i].Text
	}
	return ""
}

// from returns the operands from the i-th on.
func (o *options) from(i int) []Value { return o.operands[min(i, len(o.operands)):] }
