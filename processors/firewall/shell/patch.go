package shell

import "strings"

// patchStart opens a patch in the format of the apply_patch tool.
const patchStart = "*** Begin Patch"

// patch interprets such a patch by its headers. Its other lines are the files' content.
func (in *interp) patch(text string) bool {
	if !strings.Contains(text, patchStart) || !in.spend(len(text)) {
		return false
	}
	var name string
	var added *strings.Builder
	finish := func() {
		if added != nil {
			in.toolFile("write", name, Value{Text: added.String()})
		}
		added = nil
	}
	for line := range strings.Lines(text) {
		if content, ok := strings.CutPrefix(line, "+"); ok && added != nil {
			added.WriteString(content)
			continue
		}
		finish()
		header, file, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch file = strings.TrimSpace(file); header {
		case "*** Add File":
			name, added = file, &strings.Builder{}
		case "*** Update File", "*** Move to":
			in.toolFile("edit", file, unknown)
		case "*** Delete File":
			in.source = file
			in.remove(in.tilde(file), 0)
		}
	}
	finish()
	return true
}
