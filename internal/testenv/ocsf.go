package testenv

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ocsf/ocsf-toolkit/eventschema"
	"github.com/ocsf/ocsf-toolkit/jsonio"
)

// The compiled schema is a test fixture of the toolkit's module, which is why its version is pinned.
var validator = sync.OnceValues(func() (eventschema.EventProcessorPipeline, error) {
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ocsf/ocsf-toolkit").Output()
	if err != nil {
		return nil, err
	}
	schema, err := eventschema.New(filepath.Join(strings.TrimSpace(string(folder)), "test", "schema_v1.8.0.json"))
	if err != nil {
		return nil, err
	}
	return schema.NewEventProcessorPipeline(eventschema.NewValidation())
})

// OCSFProblems returns the errors and warnings of OCSF's own validator for a record.
func OCSFProblems(t testing.TB, record string) (problems []string) {
	t.Helper()
	pipeline, err := validator()
	Must(t, err)
	var event map[string]any
	Must(t, jsonio.NewDecoder(strings.NewReader(record)).Decode(&event))
	result, err := pipeline.ProcessEvent(event)
	Must(t, err)
	for _, issue := range append(result.Validation.Errors, result.Validation.Warnings...) {
		problems = append(problems, fmt.Sprintf("%+v", issue))
	}
	return problems
}
