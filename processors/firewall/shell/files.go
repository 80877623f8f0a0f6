package shell

import (
	"path"
	"slices"
	"strings"

	"example.com/sluice/processors/firewall/effect"
	"example.com/sluice/processors/firewall/paths"
)

// descriptors is the folder of the files that stand for process substitutions.
const descriptors = "/dev/fd/"

// File is what a command leaves at a path. Empty content means that nothing of note is there any more.
type File struct {
	Path    string
	Content Value
	// doubted is set once Content includes what the file held before a write that may not have run.
	doubted bool
}

// Or returns a content that does all that either would do if it were run or sent.
func (v Value) Or(other Value) Value {
	if v.Text == other.Text || other.Text == "" || other.Text == effect.Hole {
		return Value{Text: v.Text, Flow: merge(v.Flow, other.Flow)}
	}
	if v.Text == "" || v.Text == effect.Hole {
		return other.Or(v)
	}
	return join(v, other.with("\n"+other.Text))
}

// doubtFiles makes the files written from the given one on also hold what they held before.
func (in *interp) doubtFiles(from int) {
	for i := from; i < len(in.files) && in.spend(len(in.files)); i++ {
		f := &in.files[i]
		if f.doubted {
			continue
		}
		for _, old := range slices.Backward(in.files[:i]) {
			if old.Path == f.Path {
				f.Content = old.Content.Or(f.Content)
				in.spend(len(f.Content.Text))
				break
			}
		}
		f.doubted = true
	}
}

func (in *interp) keep(f File) {
	if len(in.files) >= MaxFiles {
		// Past the cap, only a file that is worth following is worth an objection.
		if f.Content.Text != "" && (f.Content.Text != effect.Hole || f.Content.has(^effect.Tags(0))) {
			in.limit("files")
		}
		return
	}
	in.files = append(in.files, f)
}

// recall returns what is known to lie at or below the resolved path p.
func (in *interp) recall(p string) (content Value, exact bool) {
	var flow *Flow
	var replaced []string
	isGlob := paths.IsGlob(p)
	for _, f := range slices.Backward(in.files) {
		if in.bytes += 1 + (len(p)+len(f.Path))/32; isGlob || paths.IsGlob(f.Path) {
			in.bytes += len(p)
		}
		switch same := paths.Same(p, f.Path); {
		case same && f.Content.Text != "" && flow == nil && !slices.Contains(replaced, f.Path):
			return f.Content, true
		case same && f.Content.Text == "":
			replaced = append(replaced, f.Path)
		case f.Content.Flow != nil && paths.Overlap(p, f.Path) && !slices.Contains(replaced, f.Path):
			flow = merge(flow, f.Content.scrambled().Flow)
		}
	}
	return Value{Text: effect.Hole, Flow: flow}, false
}

func (in *interp) resolve(name string) string { return in.resolveIn(in.dir, name) }

func (in *interp) resolveIn(dir, name string) string {
	p := paths.Resolve(dir, name)
	if len(in.links) == 0 {
		return p
	}
	for end := len(p); end > 0 && in.spend(end); end = strings.LastIndexByte(p[:end], '/') {
		if target, ok := in.links[p[:end]]; ok {
			return path.Clean(target + p[end:])
		}
	}
	return p
}

// touch reports an effect on a named file, wherever the shell may be, and
// returns its likeliest path and all that is known of it.
func (in *interp) touch(kind effect.Kind, name string, tags effect.Tags, flow *Flow) (string, effect.Tags) {
	if name == "" || !in.spend(len(name)+len(in.dir)) {
		return "", 0
	}
	p := in.resolve(name)
	all := in.place.Classify(p)
	in.emit(kind, p, tags|all, flow)
	for _, dir := range in.otherDirs {
		if other := in.resolveIn(dir, name); other != p {
			class := in.place.Classify(other)
			in.emit(kind, other, tags|class, flow)
			all |= class
		}
	}
	return p, all
}

const secrets = effect.Credential | effect.Passwords | effect.Dotenv | effect.Guard

// read returns the content of a named file.
func (in *interp) read(name Value, tags effect.Tags) Value {
	if host, ok := socket(name.Text); ok {
		return in.connect(host, Value{})
	}
	p, class := in.touch(effect.Read, name.Text, tags, nil)
	switch p {
	case "", "/dev/null":
		return Value{}
	case "/dev/zero", "/dev/random", "/dev/urandom":
		return noise
	case "/proc/self/environ":
		return environment
	}
	content, exact := in.recall(p)
	switch {
	case class.Any(secrets) || tags.Any(effect.Recursive) && class.Any(effect.Home|effect.Root):
		content.Flow = merge(content.Flow, &Flow{Tags: effect.Secret, Origin: paths.Display(p), digested: !class.Any(secrets)})
	case class.Any(effect.Accounts|effect.History) || tags.Any(effect.Recursive) && class.Any(effect.Vital):
		content.Flow = merge(content.Flow, &Flow{Tags: effect.Private, Origin: paths.Display(p)})
	case !exact && content.Flow == nil && name.known():
		content.Flow = &Flow{file: p}
	}
	return content
}

var (
	// noise is the content of /dev/zero and its kin: writing it over a file destroys the file.
	noise       = Value{Text: effect.Hole, Flow: &Flow{}}
	environment = Value{Text: effect.Hole, Flow: &Flow{Tags: effect.Environment, Origin: "the environment"}}
)

// readAll returns the named files one after another, or stdin if there are none.
func (in *interp) readAll(names []Value, stdin Value, tags effect.Tags) Value {
	if len(names) == 0 {
		return stdin
	}
	var all builder
	for _, name := range names {
		content := stdin
		if name.Text != "-" && name.Text != "/dev/stdin" {
			content = in.read(name, tags)
		}
		if in.spend(len(content.Text)) {
			all.add(content)
		}
	}
	return all.value()
}

// write puts content into a named file. With no content to speak of, it only destroys what was there.
func (in *interp) write(name string, content Value, tags effect.Tags) {
	if name == "/dev/null" || name == "-" {
		return
	}
	if host, ok := socket(name); ok {
		in.connect(host, content)
		return
	}
	if paths.IsStream(name) {
		in.print(content)
		return
	}
	empty := strings.TrimSpace(content.Text) == "" || content.Flow == noise.Flow
	if !tags.Any(effect.Append) && (empty || strings.Contains(name, effect.Mask)) {
		in.remove(name, tags)
		return
	}
	p, _ := in.touch(effect.Write, name, tags, content.Flow)
	if tags.Any(effect.Append) {
		if old, exact := in.recall(p); exact && in.spend(len(old.Text)) {
			content = join(old, content)
		}
	}
	if p != "" {
		in.keep(File{Path: p, Content: content})
	}
	if strings.Contains(p, "/.git/hooks/") && content.known() {
		in.runText(p, content, "", nil) // git runs it unasked
	}
}

func (in *interp) remove(name string, tags effect.Tags) {
	// Removing a link spares its target; removing a container's mount does not.
	if len(in.links) > 0 && !in.context.Any(effect.Remote) && !strings.HasSuffix(name, "/") && in.links[paths.Resolve(in.dir, name)] != "" {
		return
	}
	in.touch(effect.Delete, name, tags, nil)
}

// socket returns the host of one of Bash's /dev/tcp/HOST/PORT files.
func socket(name string) (string, bool) {
	if !strings.HasPrefix(name, "/dev/tcp/") && !strings.HasPrefix(name, "/dev/udp/") {
		return "", false
	}
	host, _, _ := strings.Cut(name[len("/dev/tcp/"):], "/")
	return host, true
}
