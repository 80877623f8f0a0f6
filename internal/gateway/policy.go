package gateway

import (
	"net/http"

	"example.com/sluice/events"
	"example.com/sluice/internal/policyfile"
	"example.com/sluice/processors/control"
)

func (c *call) policyFile() policyfile.File {
	return policyfile.Of(c.policy, c.tenant, c.can(control.Admin))
}

func exportPolicy(c *call) error {
	return c.reply(http.StatusOK, map[string]any{"policy": string(c.policyFile().YAML()), "version": c.policy.Version})
}

// planPolicy changes nothing. The caller makes the requests, so each meets its own route's permissions and checks.
func planPolicy(c *call) error {
	var request struct{ Policy, Name string }
	if err := c.read(&request, strictly); err != nil {
		return err
	}
	steps, err := policyfile.Steps(c.policyFile(), request.Name, request.Policy)
	if err != nil {
		return events.Reject(events.CodeInvalid, "%v", err)
	}
	return c.reply(http.StatusOK, map[string]any{"changes": steps})
}
