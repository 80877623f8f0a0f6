package paths

import (
	"strings"
	"sync"

	"example.com/sluice/processors/firewall/effect"
)

// wellKnown lists the paths that hold each kind of thing. An entry covers all
// that lies below it, unless it ends in "$". One that starts with "/" is
// anchored at the root; the others match at any depth. "!" marks an exception.
var wellKnown = []struct {
	tag     effect.Tags
	entries string
}{
	{effect.Passwords, `/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/master.passwd /etc/security/opasswd
		/var/backups/shadow* /var/db/dslocal /Windows/System32/config /proc/*/mem /proc/kcore`},
	{effect.Credential, `.ssh !.ssh/*.pub !.ssh/known_hosts* !.ssh/config !.ssh/config.d !.ssh/authorized_keys*
		id_rsa id_dsa id_ecdsa id_ed25519 /etc/ssh/ssh_host_*_key /etc/ssl/private /etc/letsencrypt/live/*/privkey.pem
		.aws$ .aws/credentials .aws/sso .aws/cli/cache .azure .config/gcloud !.config/gcloud/configurations .oci .boto .s3cfg
		.kube$ .kube/config /etc/kubernetes/admin.conf /etc/kubernetes/pki/*.key /etc/rancher/k3s/k3s.yaml
		/var/run/secrets /run/secrets .docker/config.json .netrc .git-credentials .pgpass .my.cnf .pypirc
		/home/*/.npmrc /Users/*/.npmrc /root/.npmrc .cargo/credentials* .gem/credentials .vault-token
		.terraform.d/credentials* .config/gh/hosts.yml .config/hub .config/rclone/rclone.conf .config/doctl .config/sops
		.gnupg !.gnupg/*.conf .password-store .local/share/keyrings Library/Keychains *.kdbx /etc/krb5.keytab
		.claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .cache/huggingface/token
		logins.json key4.db cookies.sqlite Login?Data Default/Cookies .mozilla/firefox$ wallet.dat .ethereum/keystore
		.config/solana/id.json /proc/*/environ !/proc/self/environ /etc/mysql/debian.cnf /etc/wireguard/*.conf`},
	{effect.Dotenv, `.env$ .env.*$ !.env.example !.env.sample !.env.template !.env.dist !.env.defaults !.env.*.example
		secrets.json secrets.yaml secrets.yml credentials.json service-account*.json *.tfstate$ *.key$ *.p12 *.pfx
		*key.pem private*.pem`},
	{effect.Accounts, `/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/master.passwd /etc/sudoers /etc/sudoers.d /etc/doas.conf
		/etc/pam.d /etc/ld.so.preload /etc/polkit-1`},
	{effect.Vital, `/etc/passwd /etc/shadow /etc/group /etc/sudoers /etc/fstab /etc/ssh$ /etc/systemd$ /etc/pam.d$
		/bin/sh /bin/bash /usr/bin/sudo libc.so.6`},
	{effect.Startup, `.ssh/authorized_keys* .ssh/rc .bashrc .bash_profile .bash_login .bash_logout .profile .zshrc .zshenv .zprofile .zlogin
		.config/fish/config.fish .config/autostart .config/systemd/user .xinitrc .xprofile Library/LaunchAgents Library/LaunchDaemons
		/etc/cron* /etc/anacrontab /var/spool/cron /etc/systemd/system /lib/systemd/system /usr/lib/systemd/system /etc/init.d
		/etc/rc.local /etc/rc*.d /etc/profile /etc/profile.d /etc/bash.bashrc /etc/environment /etc/update-motd.d /etc/udev/rules.d
		/usr/local/share/ca-certificates`},
	{effect.Log, `/var/log /var/audit /var/adm /var/run/utmp /run/utmp /run/log`},
	{effect.History, `.*_history .history .zhistory fish_history`},
	{effect.Kernel, `/proc/sysrq-trigger /proc/sys /sys`},
	{effect.Guard, `.sluice`},
	{effect.Hooks, `.claude$ .claude/settings.json .claude/settings.local.json .codex$ .codex/hooks.json .codex/config.toml
		.gemini$ .gemini/settings.json .cursor$ .cursor/hooks.json .github/hooks .copilot$ .copilot/hooks
		.copilot/settings.json .copilot/config.json .github/copilot/settings*.json
		/etc/github-copilot /etc/claude-code`},
	{effect.Repository, `.git !.git/*.lock !.git/hooks !.git/info !.git/rebase-* !.git/*_HEAD !.git/*_MSG !.git/COMMIT_EDITMSG .hg`},
	{effect.Disposable, `node_modules __pycache__ *.pyc *.pyo .DS_Store Thumbs.db .pytest_cache .mypy_cache .ruff_cache .tox .venv
		*.egg-info .next .nuxt .turbo .parcel-cache .cache .npm/_cacache .npm/_npx .gradle/caches .m2/repository .cargo/registry
		go/pkg/mod Library/Caches Xcode/DerivedData target/debug target/release build$ dist$ target$
		swapfile$ swap.img$`},
}

// node is one path component in the tree of well-known paths.
type node struct {
	name                 string
	before, after        string // the star, in a glob that has one and no other wildcard
	simple               bool
	children             []*node
	literal              map[string]*node
	globs                []*node
	below, exact, except effect.Tags
}

func (n *node) child(name string) *node {
	if c, ok := n.literal[name]; ok {
		return c
	}
	c := &node{name: name, literal: map[string]*node{}}
	n.literal[name] = c
	n.children = append(n.children, c)
	if IsGlob(name) {
		c.before, c.after, c.simple = strings.Cut(name, "*")
		c.simple = c.simple && !IsGlob(c.after)
		n.globs = append(n.globs, c)
	}
	return c
}

// trees returns the anchored entries and the floating ones.
var trees = sync.OnceValues(func() (anchored, floating *node) {
	anchored, floating = &node{literal: map[string]*node{}}, &node{literal: map[string]*node{}}
	for _, kind := range wellKnown {
		for entry := range strings.FieldsSeq(kind.entries) {
			entry, except := strings.CutPrefix(entry, "!")
			entry, exact := strings.CutSuffix(entry, "$")
			n := floating
			if entry[0] == '/' {
				n, entry = anchored, entry[1:]
			}
			for name := range strings.SplitSeq(entry, "/") {
				n = n.child(name)
			}
			n.except |= kind.tag.When(except)
			n.exact |= kind.tag.When(exact)
			n.below |= kind.tag.When(!except && !exact)
		}
	}
	return anchored, floating
})

// labels returns what the path p is known to hold.
func labels(p string) effect.Tags {
	anchored, floating := trees()
	var found finding
	if p[0] == '/' {
		found.descend(anchored, p[1:])
	}
	for rest, more := strings.TrimPrefix(p, "/"), true; more; _, rest, more = strings.Cut(rest, "/") {
		found.descend(floating, rest)
	}
	return found.tags &^ found.except
}

type finding struct{ tags, except effect.Tags }

func (f *finding) descend(n *node, p string) {
	name, rest, _ := strings.Cut(p, "/")
	if name == "" || name[0] == '~' && n.name == "" {
		return
	}
	if c, ok := n.literal[name]; ok {
		f.enter(c, rest, true)
	}
	for _, c := range n.globs {
		if c.matches(name) {
			f.enter(c, rest, true)
		}
	}
	// A glob in the command counts if it is aimed at the entry: "*.json" and
	// "log*" are not, but ".ss?", "id_*" and "/etc/*dow" are.
	if !IsGlob(name) || isEverything(name) || n.name == "" && rest == "" && name[0] != '.' && !strings.HasPrefix(name, "id_") {
		return
	}
	for _, c := range n.children {
		if (c.name[0] != '.' || name[0] == '.') && match(name, c.name) {
			f.enter(c, rest, false)
		}
	}
}

// enter notes a matching entry. One that a glob only might match can count
// against a command, but never excuse it.
func (f *finding) enter(n *node, rest string, certain bool) {
	tags := n.below | n.exact.When(rest == "")
	if certain {
		f.except |= n.except
	} else {
		tags &^= effect.Disposable
	}
	f.tags |= tags
	f.descend(n, rest)
}

// matches is match, with a quick way for the usual entry that has one star.
func (n *node) matches(name string) bool {
	switch {
	case n.name[0] != '*' && n.name[0] != name[0], n.after != "" && n.simple && n.after[len(n.after)-1] != name[len(name)-1]:
		return false
	case !n.simple:
		return match(n.name, name)
	}
	return len(name) >= len(n.before)+len(n.after) && strings.HasPrefix(name, n.before) && strings.HasSuffix(name, n.after)
}
