package outbound

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

// These addresses are only checked. None is dialled.
func TestOnlyPublicOrListedAddressesPass(t *testing.T) {
	guard := Guard{netip.MustParsePrefix("10.5.0.0/16")}
	for want, addresses := range map[bool]string{
		true: "93.184.215.14 2606:4700::1111 ::ffff:93.184.215.14 10.5.1.1 ::ffff:10.5.1.1",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.6.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 198.18.0.1 192.0.2.1 224.0.0.1 240.0.0.1 " +
			"255.255.255.255 :: ::1 ::ffff:127.0.0.1 ::127.0.0.1 fe80::1%eth0 fc00::1 fec0::1 ff02::1 64:ff9b::7f00:1 2002:7f00:1:: 2001::1 2001:db8::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			err := guard.Control("tcp", netip.AddrPortFrom(netip.MustParseAddr(text), 443).String(), nil)
			if (err == nil) != want || err != nil && !errors.Is(err, ErrPrivate) {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}

func TestANameIsCheckedAsItIsDialledAndNoRedirectIsFollowed(t *testing.T) {
	requests := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests++
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	status := func(guard Guard) (int, error) {
		response, err := guard.Client().Get(strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
		if err != nil {
			return 0, err
		}
		return response.StatusCode, response.Body.Close()
	}
	if _, err := status(nil); !errors.Is(err, ErrPrivate) || requests != 0 {
		t.Errorf("unlisted: %v, after %d requests", err, requests)
	}
	if got, err := status(Guard{netip.MustParsePrefix("127.0.0.0/8")}); got != http.StatusTemporaryRedirect || requests != 1 {
		t.Errorf("listed: %d, %v, after %d requests", got, err, requests)
	}
}
