package hook

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
)

// installedFlags leave a judge its time, and still answer before hostSeconds.
const installedFlags = " --timeout 25s --data "

// executable prefers the name on PATH, which outlives an upgrade by a package manager.
func executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("sluice"); err == nil {
		one, _ := os.Stat(self) // nil is the same as nothing
		if other, _ := os.Stat(onPath); os.SameFile(one, other) {
			return filepath.Abs(onPath)
		}
	}
	return self, nil
}

// Install puts the hook in a host's settings, and gives it a key that can only evaluate.
func (g Gate) Install(ctx context.Context, host *Host, path string) error {
	dir, err := g.folder()
	if err != nil {
		return err
	}
	binary, err := executable()
	if err != nil {
		return err
	}
	s, err := readSettings(path)
	if err != nil {
		return err
	}
	err = s.add(host, func(gates bool) string {
		// With --data, no variable that a project sets can send the hook elsewhere.
		command := quote(binary) + " hook " + host.Name + installedFlags + quote(dir)
		if gates {
			command += " || exit 2" // hosts go ahead if the program is gone or killed, but all deny on 2
		}
		return command
	})
	if err != nil {
		return fmt.Errorf("%s was left as it is: %w", path, err)
	}
	return amend(ctx, dir, func(e *enrolment) error {
		if err := g.enrol(ctx, dir, e); err != nil {
			return err
		}
		if err := s.save(path); err != nil {
			return err
		}
		e.Installed[path] = host.Name
		return nil
	})
}

func (g Gate) enrol(ctx context.Context, dir string, e *enrolment) error {
	if g.fromEnvironment() {
		admin, err := client.Find("")
		if err != nil {
			return err
		}
		next := *e
		if next.URL != admin.URL {
			next = enrolment{URL: admin.URL, Owner: owner(), Installed: e.Installed}
		}
		if err = next.ensureKey(ctx, admin); err == nil {
			*e = next
		}
		return err
	}
	if e.URL != "" {
		if _, err := onlyEvaluates(ctx, client.New(e.URL, e.APIKey)); err != nil {
			return fmt.Errorf("the hooks use %s: %w; set A2A_URL and A2A_API_KEY to get a new key, or uninstall them all to use a local server", e.URL, err)
		}
		return nil
	}
	if exists(dir, "log") { // it was served by hand, with its own broker
		if err := launch.MarkOnDemand(dir); err != nil {
			return err
		}
	}
	admin, err := g.local(ctx, dir)
	if err != nil {
		return err
	}
	return e.ensureKey(ctx, admin)
}

// Uninstall takes the hook out of a host's settings, and reports whether it was there. The key goes with the last hook.
func (g Gate) Uninstall(ctx context.Context, host *Host, path string) (removed bool, err error) {
	s, err := readSettings(path)
	if err != nil {
		return false, err
	}
	if removed = s.remove(host, true); removed {
		if info, _ := os.Lstat(path); s.isBare() && info != nil && info.Mode().IsRegular() {
			err = os.Remove(path)
		} else {
			err = s.save(path)
		}
	}
	dir, noFolder := g.folder()
	if err = errors.Join(err, noFolder); err != nil || !exists(dir, enrolmentFile) {
		return removed, err
	}
	return removed, amend(ctx, dir, func(e *enrolment) error {
		if _, ours := e.Installed[path]; !ours {
			return nil
		}
		if delete(e.Installed, path); len(e.Installed) > 0 {
			return nil
		}
		last := *e
		*e = enrolment{}
		return g.revoke(ctx, dir, &last)
	})
}

func (g Gate) revoke(ctx context.Context, dir string, e *enrolment) (err error) {
	if e.KeyID == "" {
		return nil
	}
	var admin *client.Client
	if e.URL == "" {
		admin, err = g.local(ctx, dir)
	} else if admin, err = client.Find(""); err == nil && admin.URL != e.URL {
		err = errors.New("A2A_URL is not its server")
	}
	if err == nil {
		err = admin.Call(ctx, http.MethodDelete, "/v1/keys/"+e.KeyID, nil, nil)
	}
	if err != nil && statusOf(err) != http.StatusNotFound {
		return fmt.Errorf("%w (%v); an admin can run sluice keys delete %s", ErrKeyRemains, err, e.KeyID) //nolint:errorlint // only the first is acted on
	}
	return nil
}

// ErrKeyRemains means that the hook is gone and its key forgotten, but the server would still take that key.
var ErrKeyRemains = errors.New("the hooks' key was not revoked")
