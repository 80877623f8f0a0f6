package embedded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"sync"
	"time"
)

// tenantUserPrefix and a tenant's id make its user name, from which the row
// policy takes the id back.
const tenantUserPrefix = "tenant."

var (
	tenantID      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`) })
	errNewTenants = errors.New("restarting ClickHouse to change the tenants' logins")
)

// SetTenants replaces the set of tenants' logins, by tenant id. Each must be
// named "tenant.<id>", and can select only that tenant's rows.
//
// ClickHouse reads its users only as it starts, so a change restarts it and
// ends all its connections. If it was serving, SetTenants waits until it serves
// again; otherwise the logins hold once it does. They hold even if ctx ends first.
func (e *Engine) SetTenants(ctx context.Context, logins map[string]Login) error {
	wasServing, err := e.replaceTenants(logins)
	if !wasServing {
		return err
	}
	for {
		switch status := e.Status(); status {
		case "":
			return nil
		case errNewTenants.Error():
		default:
			return fmt.Errorf("set the tenants' SQL logins: %s", status)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("set the tenants' SQL logins: %w", ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (e *Engine) replaceTenants(logins map[string]Login) (stoppedServing bool, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if maps.Equal(logins, e.tenants) {
		return false, nil
	}
	for id, login := range logins {
		if !tenantID().MatchString(id) || login.Username != tenantUserPrefix+id || login.incomplete() {
			return false, fmt.Errorf("tenant %q needs a valid id, a password and the user name %s<id>", id, tenantUserPrefix)
		}
	}
	e.tenants = maps.Clone(logins)
	if e.stopChild != nil {
		e.stopChild(errNewTenants)
	}
	if e.serving.Swap(nil) == nil {
		return false, nil
	}
	e.status.Store(new(errNewTenants.Error()))
	return true, nil
}
