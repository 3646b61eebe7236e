package policy

import (
	"flag"
	"os"
	"strings"
	"testing"
)

// TestMain fixes the seed of the property tests. -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const (
	home    = "111122223333"
	abroad  = "444455556666"
	cluster = "arn:aws:eks:us-east-1:" + home + ":cluster/dev"

	allowAll = `{"Effect":"Allow","Action":"*","Resource":"*"}`
	denyAll  = `{"Effect":"Deny","Action":"*","Resource":"*"}`
	allowSQS = `{"Effect":"Allow","Action":"sqs:*","Resource":"*"}`
)

var (
	root      = Principal{Kind: Root, Account: home, ARN: "arn:aws:iam::" + home + ":root"}
	ana       = Principal{Kind: User, Account: home, ARN: "arn:aws:iam::" + home + ":user/ana", EntityARN: "arn:aws:iam::" + home + ":user/ana", EntityID: "AIDA1"}
	session   = Principal{Kind: RoleSession, Account: home, ARN: "arn:aws:sts::" + home + ":assumed-role/ci/run", EntityARN: "arn:aws:iam::" + home + ":role/tools/ci", EntityID: "AROA1"}
	federated = Principal{Kind: FederatedUser, Account: home, ARN: "arn:aws:sts::" + home + ":federated-user/guest", EntityARN: ana.ARN, EntityID: ana.EntityID}
	eks       = Principal{Kind: Service, ARN: "eks.amazonaws.com"}
	pod       = Principal{Kind: WebIdentity, Account: home, ARN: "arn:aws:iam::" + home + ":oidc-provider/issuer.example/id/1"}
)

type keys map[string][]string

func (k keys) context() (c Context) {
	for name, values := range k {
		c.Set(name, values...)
	}
	return c
}

func document(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",\n") + `]}`
}

type failer interface{ Fatalf(string, ...any) }

func source(t failer, kind Kind, statements ...string) *Source {
	p, err := Parse(document(statements...), kind)
	if err != nil {
		t.Fatalf("Parse(%s): %v", document(statements...), err)
	}
	return &Source{Name: "policy p", Policy: p}
}

func sources(t failer, statements ...string) []Source {
	return []Source{*source(t, Identity, statements...)}
}

// layers gives each layer's statements. An empty string leaves the layer out.
type layers struct{ identity, boundary, session, resource, trust string }

func (l layers) parse(t failer) (p Policies) {
	if l.identity != "" {
		p.Identity = sources(t, l.identity)
	}
	if l.boundary != "" {
		p.Boundary = source(t, Identity, l.boundary)
	}
	if l.session != "" {
		p.Session = sources(t, l.session)
	}
	if l.resource != "" {
		p.Resource = source(t, Resource, l.resource)
	}
	if l.trust != "" {
		p.Resource = source(t, Trust, l.trust)
	}
	return p
}

func allowTo(key, name string) string {
	return `{"Effect":"Allow","Principal":{"` + key + `":"` + name + `"},"Action":"sts:AssumeRole"}`
}
