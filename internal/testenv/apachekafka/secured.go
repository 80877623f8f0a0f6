package apachekafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
)

// securedProperties takes the addresses of the two listeners, the files of the broker's key and of its authority, and PLAIN's logins.
const securedProperties = `
listeners=PLAINTEXT://{broker},CONTROLLER://{controller},SASL_SSL://%[1]s,SSL://%[2]s
advertised.listeners=PLAINTEXT://{broker},SASL_SSL://%[1]s,SSL://%[2]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL
ssl.keystore.type=PEM
ssl.keystore.location=%[3]s
ssl.truststore.type=PEM
ssl.truststore.location=%[4]s
listener.name.ssl.ssl.client.auth=required
ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required %[5]s;
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
`

// A Secured broker allows only what its ACLs do, except at Addr, where anyone is its admin.
type Secured struct {
	*Server
	// SASL takes SCRAM and PLAIN over TLS. Mutual takes a client certificate's common name for the login's.
	SASL, Mutual string
}

// StartSecured is Start with the broker's certificate and key in one PEM file, its authority in another, and PLAIN's passwords by name.
func StartSecured(ctx context.Context, dir, keyFile, authorityFile string, plain map[string]string) (s *Secured, err error) {
	next := 20000 + rand.IntN(10000)
	s = &Secured{SASL: lastingAddr(&next), Mutual: lastingAddr(&next)}
	var logins strings.Builder
	for name, password := range plain {
		fmt.Fprintf(&logins, " user_%s=%q", name, password)
	}
	s.Server, err = startWith(ctx, dir, fmt.Sprintf(securedProperties, s.SASL, s.Mutual, keyFile, authorityFile, &logins))
	return s, err
}
