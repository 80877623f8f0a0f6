package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"example.com/sluice/events"
)

// A Login is how a program proves itself to brokers, a ClickHouse server or a schema registry that are not Sluice's own.
// Its tags make it a set of flags.
type Login struct {
	Username     string `env:"USERNAME" placeholder:"NAME" help:"The login's name."`
	Password     string `env:"PASSWORD" hidden:""`
	PasswordFile string `env:"PASSWORD_FILE" placeholder:"PATH" help:"A file with its password. The variable without _FILE takes the password itself."`
	CA           string `env:"CA" name:"ca" placeholder:"PATH" help:"Use TLS, and trust these authorities, in PEM, instead of the system's."`
	Cert         string `env:"CERT" placeholder:"PATH" help:"Use TLS, and show this client certificate, in PEM."`
	Key          string `env:"KEY" placeholder:"PATH" help:"Its private key."`
}

// LoginFromEnv reads the variables that start with a stem such as SLUICE_KAFKA.
func LoginFromEnv(stem string) Login {
	get := func(name string) string { return os.Getenv(stem + "_" + name) }
	return Login{get("USERNAME"), get("PASSWORD"), get("PASSWORD_FILE"), get("CA"), get("CERT"), get("KEY")}
}

// Secret returns the password. It reads the file at each call, so a password can be changed without a restart.
func (l Login) Secret() (string, error) {
	if l.PasswordFile == "" {
		return l.Password, nil
	}
	text, err := events.ReadFile(l.PasswordFile)
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("the password file %s is empty", l.PasswordFile)
	}
	return string(text), err
}

// Authorities returns the certificates in the CA file and nothing else of it, so that they can be shown to anyone.
func (l Login) Authorities() (string, error) {
	if l.CA == "" {
		return "", nil
	}
	text, err := events.ReadFile(l.CA)
	var certificates []byte
	for block, rest := pem.Decode(events.TidyPEM(text)); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	if err == nil && certificates == nil {
		err = fmt.Errorf("%s has no certificate in PEM", l.CA)
	}
	return string(certificates), err
}

// WantsTLS reports whether the login has any of TLS's files.
func (l Login) WantsTLS() bool { return l.CA != "" || l.Cert != "" || l.Key != "" }

// TLS returns the settings for a connection. It trusts the login's authorities, or else those given in PEM, or else the system's.
// The client certificate is read for each connection, so that it can be renewed.
func (l Login) TLS(authorities string) (*tls.Config, error) {
	own, err := l.Authorities()
	config := trusting(cmp.Or(own, authorities))
	if err != nil || l.Cert == "" && l.Key == "" {
		return config, err
	}
	if l.Cert == "" || l.Key == "" {
		return nil, errors.New("a client certificate and its key must both be given")
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := LoadKeyPair(l.Cert, l.Key)
		if err != nil {
			return nil, fmt.Errorf("load the client certificate %s: %w", l.Cert, err)
		}
		return &pair, nil
	}
	_, err = config.GetClientCertificate(nil)
	return config, err
}

// LoadKeyPair is tls.LoadX509KeyPair for files as people save them.
func LoadKeyPair(chainPath, keyPath string) (tls.Certificate, error) {
	chain, chainErr := events.ReadFile(chainPath)
	key, keyErr := events.ReadFile(keyPath)
	pair, err := tls.X509KeyPair(events.TidyPEM(chain), events.TidyPEM(key))
	return pair, cmp.Or(chainErr, keyErr, err)
}

func trusting(authorities string) *tls.Config {
	config := &tls.Config{}
	if authorities != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(authorities))
	}
	return config
}
