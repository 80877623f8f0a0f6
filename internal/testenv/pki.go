package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// An Authority issues certificates for the loopback address. File has its own, in PEM.
type Authority struct {
	File string
	t    testing.TB
	root tls.Certificate
}

// NewAuthority returns one that nothing else trusts.
func NewAuthority(t testing.TB) *Authority {
	a := &Authority{t: t}
	a.File, a.root = a.issue("authority", true)
	return a
}

// Issue returns a file that has a certificate for servers and clients, and its key.
func (a *Authority) Issue(name string) string {
	file, _ := a.issue(name, false)
	return file
}

func (a *Authority) issue(name string, root bool) (string, tls.Certificate) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(a.t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: root, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	parent, signer := a.root.Leaf, a.root.PrivateKey
	if root {
		parent, signer = template, key
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	Must(a.t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Must(a.t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...)
	file := filepath.Join(a.t.TempDir(), name+".pem")
	Must(a.t, os.WriteFile(file, text, 0o600))
	pair, err := tls.X509KeyPair(text, text)
	Must(a.t, err)
	return file, pair
}

// Server returns the settings of a listener that checks clients' certificates as it is told.
func (a *Authority) Server(clients tls.ClientAuthType) *tls.Config {
	_, pair := a.issue("server", false)
	config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: clients, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AddCert(a.root.Leaf)
	return config
}

// Front returns an address at which a server without TLS is reached with it.
func Front(t testing.TB, config *tls.Config, behind string) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			outer, err := listener.Accept()
			if err != nil {
				return
			}
			inner, err := net.Dial("tcp", behind)
			if err != nil {
				_ = outer.Close()
				continue
			}
			go pipe(inner, outer)
			go pipe(outer, inner)
		}
	}()
	return listener.Addr().String()
}
