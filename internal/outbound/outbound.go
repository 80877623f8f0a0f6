// Package outbound makes the HTTP client for addresses that were set through the API. Such an
// address must not be a way into the network that Sluice runs on.
package outbound

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrPrivate is wrapped by the error for an address that is refused.
var ErrPrivate = errors.New("a private or loopback address, which sluice serve --allow-network must list")

// special are the ranges, beyond those that netip knows, that are not the public internet or that tunnel into it.
var special = []string{
	"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
	"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
}

// A Guard refuses all addresses that are not public, apart from those in its ranges.
type Guard []netip.Prefix

// Check returns an error that wraps ErrPrivate if an address is refused.
func (g Guard) Check(address netip.Addr) error {
	address = address.Unmap().WithZone("")
	if slices.ContainsFunc(g, func(allowed netip.Prefix) bool { return allowed.Contains(address) }) || isPublic(address) {
		return nil
	}
	return fmt.Errorf("%s is %w", address, ErrPrivate)
}

func isPublic(address netip.Addr) bool {
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return address.IsGlobalUnicast() && !address.IsPrivate() && (address.Is4() || in("2000::/3")) && !slices.ContainsFunc(special, in)
}

// CheckURL refuses early what plainly can't be reached. Names are checked only when they are dialled.
func (g Guard) CheckURL(text string) error {
	parsed, err := url.Parse(text)
	if err != nil {
		return errors.New("url is not a URL")
	}
	host := parsed.Hostname()
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return g.Check(address)
	}
	return nil
}

// Control is for net.Dialer. It sees the very address that is about to be connected to, so a name can't resolve differently afterwards.
func (g Guard) Control(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return g.Check(target.Addr())
}

// Client returns a client that dials only what the guard permits. It follows no redirects, and uses no proxy, which would dial for it.
func (g Guard) Client() *http.Client {
	dialer := &net.Dialer{Timeout: 10 * time.Second, Control: g.Control}
	return newClient(&http.Transport{DialContext: dialer.DialContext})
}

// Trusted returns a client for addresses that the operator gave as flags.
func Trusted() *http.Client { return newClient(&http.Transport{Proxy: http.ProxyFromEnvironment}) }

func newClient(transport *http.Transport) *http.Client {
	transport.ForceAttemptHTTP2, transport.MaxIdleConnsPerHost, transport.MaxResponseHeaderBytes = true, 256, 64<<10
	transport.TLSHandshakeTimeout, transport.IdleConnTimeout = 10*time.Second, 90*time.Second
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}
