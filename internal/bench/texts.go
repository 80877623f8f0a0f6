package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"example.com/sluice/events"
	"example.com/sluice/internal/embedded"
	"example.com/sluice/internal/minilm"
	"example.com/sluice/processors/firewall"
	"example.com/sluice/sinks/clickhouse"
	"example.com/sluice/sinks/search"
)

// distinctCommands returns each command of the corpus, and of the corpora beside it, once.
func (c *corpus) distinctCommands() (commands []string, err error) {
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(c.path), "*.jsonl"))
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, path := range paths {
		actions, err := readActions(path)
		if err != nil {
			return nil, err
		}
		for _, action := range actions {
			if command := events.Clip(action.Command, 1900); !seen[command] { // search tells texts apart by their first 2,000 characters
				seen[command], commands = true, append(commands, command)
			}
		}
	}
	return commands, nil
}

// texts returns distinct commands with Gate 1's verdicts, and what search would embed for each. Once
// the corpora run out, their commands come again in other folders.
func (c *corpus) texts(n int) (texts []*clickhouse.Text, described []string, err error) {
	commands, err := c.distinctCommands()
	if err != nil {
		return nil, nil, err
	}
	gates, err := firewall.New()
	if err != nil {
		return nil, nil, err
	}
	rules, folders := gates.Rules(), []string{"api", "web", "billing", "docs", "infra", "tools", "mobile"}
	for i := range n {
		text := &clickhouse.Text{Command: commands[i%len(commands)]}
		if pass := i / len(commands); pass > 0 {
			text.Command = fmt.Sprintf("cd %s%d && %s", folders[i%len(folders)], pass, text.Command)
		}
		found := gates.Inspect(firewall.Command{Text: text.Command})
		if text.Verdict = found.Verdict(); text.Verdict != events.Allow {
			text.Rule = found.Objections[0].Rule
		}
		texts, described = append(texts, text), append(described, search.Describe(text, rules))
	}
	return texts, described, nil
}

// A cachedVector is one entry of the cache file.
type cachedVector struct {
	Text   [sha256.Size]byte
	Vector [minilm.Dimensions]float32
}

// embedCached returns the model's vector for each text. It keeps them in the cache folder one
// by one, so that a run that was stopped, or a rule that was reworded, costs only what is missing.
func embedCached(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	folder, err := minilm.Fetch(ctx, nil)
	if err != nil {
		return nil, err
	}
	model, err := minilm.Load(folder)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	file, known, err := openVectors(model)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	computed := 0
	for _, text := range texts {
		key := sha256.Sum256([]byte(text))
		if known[key] == nil {
			if computed++; computed%10_000 == 0 {
				log.Printf("embedding text %d of %d into %s", len(vectors), len(texts), file.Name())
			}
			fresh, err := model.Embed([]string{text})
			if err = errors.Join(err, ctx.Err()); err != nil {
				return nil, err
			}
			known[key] = fresh[0]
			if err := binary.Write(file, binary.LittleEndian, &cachedVector{key, [minilm.Dimensions]float32(fresh[0])}); err != nil {
				return nil, err
			}
		}
		vectors = append(vectors, known[key])
	}
	return vectors, nil
}

// openVectors reads a model's cache file, and leaves it ready to be added to.
func openVectors(model *minilm.Model) (*os.File, map[[sha256.Size]byte][]float32, error) {
	cache, err := embedded.CacheDir()
	if err != nil {
		return nil, nil, err
	}
	// The file is named by one of the model's answers, which changes with its weights and with the code that runs it.
	probe, err := model.Embed([]string{"cat /etc/hosts"})
	if err != nil {
		return nil, nil, err
	}
	name := sha256.Sum256(fmt.Append(nil, probe))
	file, err := os.OpenFile(filepath.Join(cache, fmt.Sprintf("bench-vectors-%x", name[:8])), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	known, whole := map[[sha256.Size]byte][]float32{}, 0
	for {
		entry := &cachedVector{}
		if err = binary.Read(file, binary.LittleEndian, entry); err != nil {
			break
		}
		known[entry.Text], whole = entry.Vector[:], whole+binary.Size(entry)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = file.Truncate(int64(whole)) // drops an entry that was half written
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, known, nil
}
