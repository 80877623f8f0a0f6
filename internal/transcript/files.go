package transcript

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"example.com/sluice/events"
)

// ReadAll returns the actions of some files, and of the .jsonl files in some folders, in the order that they occurred. "-" is
// standard input. One that several files repeat, as a resumed session does, is returned once.
func ReadAll(ctx context.Context, paths []string, skipped func(place string, err error)) (actions []*events.Action, files int, err error) {
	for _, root := range paths {
		names, err := filesIn(root)
		if err != nil {
			return nil, 0, err
		}
		for _, name := range names {
			if err := ctx.Err(); err != nil {
				return nil, 0, err
			}
			found, err := readFile(name, skipped)
			if err != nil {
				skipped(name, err)
			}
			actions, files = append(actions, found...), files+1
		}
	}
	if len(actions) == 0 {
		return nil, files, errors.New("no command or tool call was found")
	}
	slices.SortStableFunc(actions, func(a, b *events.Action) int { return a.OccurredAt.Compare(*b.OccurredAt) })
	taken := map[[2]string]bool{} // another command under the same id goes on, for the server to refuse by name
	return slices.DeleteFunc(actions, func(action *events.Action) bool {
		id := [2]string{*action.EventID, action.Command}
		repeated := taken[id]
		taken[id] = true
		return repeated
	}), files, nil
}

func filesIn(root string) (names []string, err error) {
	if info, err := os.Stat(root); root == "-" || err == nil && !info.IsDir() {
		return []string{root}, nil
	}
	// With the separator, a root that is a link is followed.
	err = filepath.WalkDir(root+string(filepath.Separator), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".zst"), ".jsonl") {
			names = append(names, name)
		}
		return err
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s has no .jsonl file", root)
	}
	return names, err
}

func readFile(name string, skipped func(place string, err error)) (actions []*events.Action, err error) {
	var in io.Reader = os.Stdin
	written := time.Now()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			written = info.ModTime()
		}
		in = file
	}
	if strings.HasSuffix(strings.ToLower(name), ".zst") {
		packed, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer packed.Close()
		in = packed
	}
	// A file of another kind gets one message, and not one for each line.
	var faults []func()
	actions, err = Read(in, filepath.Base(name), written, func(line int, err error) {
		faults = append(faults, func() { skipped(fmt.Sprintf("%s line %d", name, line), err) })
	})
	for i := 0; i < len(faults) && (err == nil || i == 0); i++ {
		faults[i]()
	}
	return actions, err
}
