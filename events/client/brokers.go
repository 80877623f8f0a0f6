package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"example.com/sluice/events"
)

// The SASL mechanisms that a login can use.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
)

// Kafka is a login. Mechanism is empty if the brokers ask for none. On brokers that are not Sluice's own, the
// server gives no name or password: see As.
type Kafka struct {
	Brokers   []string `json:"brokers"`
	Mechanism string   `json:"mechanism"`
	Username  string   `json:"username"`
	Password  string   `json:"password"`
	TLS       bool     `json:"tls,omitzero"`
	// CA has the authorities of the brokers' certificates in PEM, if they are not the system's.
	CA          string        `json:"ca,omitempty"`
	TopicPrefix events.Prefix `json:"topicPrefix,omitempty"`

	own *ownLogin
}

type ownLogin struct {
	Login
	tls *tls.Config
}

// As returns the same brokers under a login that their operator made.
func (k Kafka) As(login Login) (*Kafka, error) {
	config, tlsErr := login.TLS(k.CA)
	password, err := login.Secret()
	switch k.Mechanism = strings.ToUpper(k.Mechanism); {
	case tlsErr != nil || err != nil:
		return nil, cmp.Or(tlsErr, err)
	case k.Mechanism == "" && login.Username+password != "":
		return nil, errors.New("a Kafka login needs its mechanism, in SLUICE_KAFKA_MECHANISM: " + ScramSHA512 + ", " + ScramSHA256 + " or " + Plain)
	case k.Mechanism != "" && k.Mechanism != Plain && k.Mechanism != ScramSHA256 && k.Mechanism != ScramSHA512:
		return nil, fmt.Errorf("the Kafka mechanism must be %s, %s or %s", ScramSHA512, ScramSHA256, Plain)
	case k.Mechanism != "" && (login.Username == "" || password == ""):
		return nil, fmt.Errorf("the brokers need a %s login: set SLUICE_KAFKA_USERNAME, and SLUICE_KAFKA_PASSWORD_FILE or SLUICE_KAFKA_PASSWORD", k.Mechanism)
	}
	k.TLS, k.own = k.TLS || login.WantsTLS(), &ownLogin{login, config}
	return &k, nil
}

// Complete returns a login as it is if it has a name, and otherwise the one in the SLUICE_KAFKA_ variables, once a broker accepts it.
func (k *Kafka) Complete(ctx context.Context) (*Kafka, error) {
	if k == nil {
		return nil, errors.New("the connection has no Kafka login")
	}
	if k.Username != "" || k.own != nil {
		return k, nil
	}
	brokers, login := *k, LoginFromEnv("SLUICE_KAFKA")
	// A program with a certificate of its own may use it where the server has a password.
	if login.Cert != "" && login.Username == "" {
		brokers.Mechanism = ""
	}
	brokers.Mechanism = cmp.Or(os.Getenv("SLUICE_KAFKA_MECHANISM"), brokers.Mechanism)
	// Kafka has a listener for each kind of login.
	if others := os.Getenv("SLUICE_KAFKA_BROKERS"); others != "" {
		brokers.Brokers = strings.Split(others, ",")
	}
	complete, err := brokers.As(login)
	if err != nil {
		return nil, err
	}
	return complete, complete.Reach(ctx)
}

// Options returns franz-go's options for the login.
func (k *Kafka) Options() []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(k.Brokers...)}
	own := k.own
	if own == nil {
		own = &ownLogin{Login{Username: k.Username, Password: k.Password}, trusting(k.CA)}
	}
	if k.TLS {
		options = append(options, kgo.DialTLSConfig(own.tls))
	}
	if k.Mechanism != "" {
		options = append(options, kgo.SASL(own.mechanism(k.Mechanism)))
	}
	return options
}

func (l Login) mechanism(name string) sasl.Mechanism {
	salted := func(context.Context) (scram.Auth, error) {
		password, err := l.Secret()
		return scram.Auth{User: l.Username, Pass: password}, err
	}
	switch name {
	case ScramSHA256:
		return scram.Sha256(salted)
	case ScramSHA512:
		return scram.Sha512(salted)
	}
	return plain.Plain(func(context.Context) (plain.Auth, error) {
		password, err := l.Secret()
		return plain.Auth{User: l.Username, Pass: password}, err
	})
}

// Reach returns nil once a broker has accepted the login, or else an error that says what to look at.
func (k *Kafka) Reach(ctx context.Context) error {
	client, err := kgo.NewClient(append(k.Options(), kgo.DisableClientMetrics())...)
	if err != nil {
		return err
	}
	defer client.Close()
	// All at once, since one that is frozen would hold up the rest.
	seeds := client.SeedBrokers()
	answers := make(chan error, len(seeds))
	for _, seed := range seeds {
		go func() {
			request := kmsg.NewPtrMetadataRequest()
			request.Topics = []kmsg.MetadataRequestTopic{}
			_, err := seed.Request(ctx, request)
			answers <- err
		}()
	}
	for range seeds {
		answer := <-answers
		if answer == nil {
			return nil
		}
		if err == nil || !IsUnreachable(answer) {
			err = answer
		}
	}
	hint := ""
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case untrusted:
		hint = "; SLUICE_KAFKA_CA names the file of their authority"
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		hint = "; check the login's name and password"
	case errors.Is(err, io.EOF) || strings.Contains(err.Error(), "remote error: tls"):
		hint = "; check whether they need TLS, a client certificate or SASL, and the password"
	}
	return fmt.Errorf("reach the brokers at %s: %w%s", strings.Join(k.Brokers, ","), err, hint)
}

// IsUnreachable reports whether an error from Reach is that no broker answered, as opposed to a refusal.
func IsUnreachable(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && (failure.Op == "dial" || failure.Timeout())
}
