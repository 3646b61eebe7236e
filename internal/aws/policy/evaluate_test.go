package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLayersCombineAsAWSDocuments(t *testing.T) {
	toAccount, toAna, toRole := allowTo("AWS", home), allowTo("AWS", ana.ARN), allowTo("AWS", session.EntityARN)
	toSession, toAnyone := allowTo("AWS", session.ARN), allowTo("AWS", "*")
	denyTo := func(name string) string { return strings.Replace(allowTo("AWS", name), "Allow", "Deny", 1) }
	denyExcept := func(names ...string) string {
		return toAnyone + `,{"Effect":"Deny","Action":"*","NotPrincipal":{"AWS":["` + strings.Join(names, `","`) + `"]}}`
	}
	tests := []struct {
		name   string
		caller Principal
		owner  string
		layers layers
		effect Effect
		layer  Layer
	}{
		{"nothing is allowed by default", ana, home, layers{}, ImplicitDeny, IdentityLayer},
		{"a zero principal is not root", Principal{}, "", layers{}, ImplicitDeny, IdentityLayer},
		{"identity allows", ana, home, layers{identity: allowAll}, Allowed, IdentityLayer},
		{"AWS's own resources are not foreign", ana, "aws", layers{identity: allowAll}, Allowed, IdentityLayer},
		{"deny beats allow", ana, home, layers{identity: allowAll + "," + denyAll}, ExplicitDeny, IdentityLayer},
		{"root needs no policy", root, home, layers{}, Allowed, IdentityLayer},
		{"root obeys a resource's deny", root, home, layers{resource: denyTo(home)}, ExplicitDeny, ResourceLayer},

		{"a boundary grants nothing", ana, home, layers{boundary: allowAll}, ImplicitDeny, IdentityLayer},
		{"a boundary limits", ana, home, layers{identity: allowAll, boundary: allowSQS}, ImplicitDeny, BoundaryLayer},
		{"a boundary's deny beats a resource's allow", ana, home, layers{resource: toAna, boundary: denyAll}, ExplicitDeny, BoundaryLayer},
		{"a session policy grants nothing", session, home, layers{session: allowAll}, ImplicitDeny, IdentityLayer},
		{"a session policy limits", session, home, layers{identity: allowAll, session: allowSQS}, ImplicitDeny, SessionLayer},
		{"a session policy denies", session, home, layers{identity: allowAll, session: denyAll}, ExplicitDeny, SessionLayer},
		{"all three agree", session, home, layers{identity: allowAll, boundary: allowAll, session: allowAll}, Allowed, IdentityLayer},
		{"a federated user needs a session policy", federated, home, layers{identity: allowAll}, ImplicitDeny, SessionLayer},
		{"a federated user with one", federated, home, layers{identity: allowAll, session: allowAll}, Allowed, IdentityLayer},

		{"a silent resource policy does not block", ana, home, layers{identity: allowAll, resource: toRole}, Allowed, IdentityLayer},
		{"naming a user passes the boundary", ana, home, layers{resource: toAna, boundary: allowSQS}, Allowed, ResourceLayer},
		{"naming a role needs no identity policy", session, home, layers{resource: toRole}, Allowed, ResourceLayer},
		{"naming a role keeps the boundary", session, home, layers{resource: toRole, boundary: allowSQS}, ImplicitDeny, BoundaryLayer},
		{"naming a role keeps the session policy", session, home, layers{resource: toRole, session: allowSQS}, ImplicitDeny, SessionLayer},
		{"naming a session passes both", session, home, layers{resource: toRole + "," + toSession, boundary: allowSQS, session: allowSQS}, Allowed, ResourceLayer},
		{"naming the user behind a federated user", federated, home, layers{resource: toAna, session: allowSQS}, ImplicitDeny, SessionLayer},
		{"naming a federated user", federated, home, layers{resource: allowTo("AWS", federated.ARN), boundary: allowSQS}, Allowed, ResourceLayer},
		{"naming a service", eks, home, layers{resource: allowTo("Service", eks.ARN)}, Allowed, ResourceLayer},
		{"naming the account only delegates", ana, home, layers{resource: toAccount}, ImplicitDeny, IdentityLayer},
		{"denying the account denies its users", ana, home, layers{identity: allowAll, resource: denyTo(root.ARN)}, ExplicitDeny, ResourceLayer},

		{"across accounts, identity alone", ana, abroad, layers{identity: allowAll}, ImplicitDeny, ResourceLayer},
		{"across accounts, resource alone", ana, abroad, layers{resource: toAna}, ImplicitDeny, IdentityLayer},
		{"across accounts, both", ana, abroad, layers{identity: allowAll, resource: toAccount}, Allowed, IdentityLayer},
		{"across accounts, the boundary stays", ana, abroad, layers{identity: allowAll, resource: toAna, boundary: allowSQS}, ImplicitDeny, BoundaryLayer},
		{"across accounts, root uninvited", root, abroad, layers{}, ImplicitDeny, ResourceLayer},
		{"across accounts, root invited", root, abroad, layers{resource: toAccount}, Allowed, IdentityLayer},

		{"trust must allow even an administrator", ana, home, layers{identity: allowAll, trust: toRole}, ImplicitDeny, TrustLayer},
		{"trust in another account", ana, home, layers{trust: allowTo("AWS", abroad)}, ImplicitDeny, TrustLayer},
		{"trust in the user suffices", ana, home, layers{trust: toAna}, Allowed, TrustLayer},
		{"trust in the account delegates", ana, home, layers{trust: toAccount}, ImplicitDeny, IdentityLayer},
		{"trust in the account and an allow", ana, home, layers{identity: allowAll, trust: toAccount}, Allowed, TrustLayer},
		{"trust in anyone, at home", ana, home, layers{trust: toAnyone}, Allowed, TrustLayer},
		{"trust in anyone, abroad", ana, abroad, layers{trust: toAnyone}, ImplicitDeny, IdentityLayer},
		{"trust denies", ana, home, layers{trust: toAnyone + "," + denyTo(ana.ARN)}, ExplicitDeny, TrustLayer},
		{"trust in another service", eks, home, layers{trust: allowTo("Service", "ec2.amazonaws.com")}, ImplicitDeny, TrustLayer},
		{"a service's name as a provider", eks, home, layers{trust: allowTo("Federated", eks.ARN)}, ImplicitDeny, TrustLayer},
		{"trust in a provider", pod, home, layers{trust: allowTo("Federated", pod.ARN)}, Allowed, TrustLayer},
		{"a web identity is not of the account", pod, home, layers{identity: allowAll, trust: toAccount}, ImplicitDeny, TrustLayer},

		{"NotPrincipal spares a user and account", ana, home, layers{resource: denyExcept(ana.ARN, home)}, Allowed, ResourceLayer},
		{"NotPrincipal without the account", ana, home, layers{resource: denyExcept(ana.ARN)}, ExplicitDeny, ResourceLayer},
		{"NotPrincipal with only the account", ana, home, layers{resource: denyExcept(home)}, ExplicitDeny, ResourceLayer},
		{"NotPrincipal never spares a boundary", ana, home, layers{resource: denyExcept(ana.ARN, home), boundary: allowAll}, ExplicitDeny, ResourceLayer},
		{"NotPrincipal without the role", session, home, layers{resource: denyExcept(session.ARN, home)}, ExplicitDeny, ResourceLayer},
		{"NotPrincipal spares a session", session, home, layers{resource: denyExcept(session.ARN, session.EntityARN, home)}, Allowed, ResourceLayer},
		{"NotPrincipal allows the rest", session, home, layers{resource: strings.Replace(toAna, "Principal", "NotPrincipal", 1)}, Allowed, ResourceLayer},
		{"NotPrincipal leaves out the listed", ana, home, layers{resource: strings.Replace(toAna, "Principal", "NotPrincipal", 1)}, ImplicitDeny, IdentityLayer},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			r := Request{Principal: tt.caller, Action: "sts:AssumeRole", Resource: "arn:aws:iam::" + tt.owner + ":role/target", ResourceAccount: tt.owner}
			if d := Evaluate(r, tt.layers.parse(t)); d.Effect != tt.effect || d.Layer != tt.layer {
				t.Errorf("got %v by %v, want %v by %v", d.Effect, d.Layer, tt.effect, tt.layer)
			}
		})
	}
}

func TestSessionWhosePoliciesAreGoneMayDoNothing(t *testing.T) {
	d := Evaluate(Request{Principal: session, Action: "eks:ListClusters", Resource: "*"}, Policies{Identity: sources(t, allowAll), Session: []Source{}})
	if d.Effect != ImplicitDeny || d.Layer != SessionLayer {
		t.Errorf("got %+v", d)
	}
}

func TestRecreatedPrincipalIsNotTrusted(t *testing.T) {
	for _, caller := range []Principal{ana, session} {
		trust := source(t, Trust, allowTo("AWS", caller.EntityARN))
		for id, want := range map[string]Effect{caller.EntityID: Allowed, "EARLIER": ImplicitDeny} {
			trust.Bindings = map[string]string{caller.EntityARN: id}
			if got := Evaluate(Request{Principal: caller, Action: "sts:AssumeRole"}, Policies{Resource: trust}).Effect; got != want {
				t.Errorf("%s bound to %s: got %v, want %v", caller.ARN, id, got, want)
			}
		}
	}
}

// The user guide's example of a user who may use a bucket of their own, but no bucket of logs.
func TestGuideExampleOfLogBuckets(t *testing.T) {
	p := layers{
		identity: `{"Effect":"Allow","Action":"s3:*","Resource":["arn:aws:s3:::ana","arn:aws:s3:::ana/*"]},
			{"Effect":"Deny","Action":"s3:*","Resource":"arn:aws:s3:::*log*"}`,
		resource: `{"Effect":"Allow","Principal":{"AWS":"` + ana.ARN + `"},"Action":"s3:*","Resource":["arn:aws:s3:::ana/*","arn:aws:s3:::shared/*"]}`,
	}.parse(t)
	for object, want := range map[string]Effect{"ana/a": Allowed, "shared/a": Allowed, "ana-logs/a": ExplicitDeny, "other/a": ImplicitDeny} {
		if got := Evaluate(Request{Principal: ana, Action: "s3:PutObject", Resource: "arn:aws:s3:::" + object}, p).Effect; got != want {
			t.Errorf("%s: got %v, want %v", object, got, want)
		}
	}
}

// The user guide's example of a delegate who may create only users that have a given boundary.
func TestGuideExampleOfDelegationWithBoundaries(t *testing.T) {
	const limit = "arn:aws:iam::" + home + ":policy/limit"
	p := layers{
		identity: `{"Effect":"Allow","Action":["iam:*","cloudwatch:GetDashboard"],"Resource":"*"}`,
		boundary: `{"Effect":"Allow","Action":"iam:CreateUser","Resource":"*","Condition":{"StringEquals":{"iam:PermissionsBoundary":"` + limit + `"}}},
			{"Effect":"Allow","Action":["cloudwatch:*","iam:DeleteUser"],"NotResource":"arn:aws:iam::` + home + `:user/boss"},
			{"Effect":"Deny","Action":"iam:DeleteUserPermissionsBoundary","Resource":"*"}`,
	}.parse(t)
	for _, tt := range []struct {
		action, user string
		keys         keys
		reason       string
	}{
		{"iam:CreateUser", "new", keys{"iam:PermissionsBoundary": {limit}}, ""},
		{"iam:CreateUser", "new", nil, "because no permissions boundary allows the iam:CreateUser action"},
		{"iam:DeleteUser", "new", nil, ""},
		{"iam:DeleteUser", "boss", nil, "because no permissions boundary allows the iam:DeleteUser action"},
		{"iam:DeleteUserPermissionsBoundary", "new", nil, "with an explicit deny in a permissions boundary"},
		{"cloudwatch:PutDashboard", "new", nil, "because no identity-based policy allows the cloudwatch:PutDashboard action"},
	} {
		r := Request{Principal: ana, Action: tt.action, Resource: "arn:aws:iam::" + home + ":user/" + tt.user, Context: tt.keys.context()}
		if got := Evaluate(r, p).Reason(tt.action); got != tt.reason {
			t.Errorf("%s on %s: got %q, want %q", tt.action, tt.user, got, tt.reason)
		}
	}
}

func TestActionsAndResources(t *testing.T) {
	ctx := keys{"aws:username": {"dev"}, "aws:PrincipalAccount": {home}, "aws:PrincipalTag/star": {"*"}, "aws:TagKeys": {"dev", "x"}}.context()
	const prefix = `"Action":"*","Resource":"arn:aws:eks:*:*:cluster/`
	for elements, want := range map[string]bool{
		`"Action":"EKS:describecluster","Resource":"*"`:                             true,
		`"Action":"eks:*Cluste?","Resource":"*"`:                                    true,
		`"Action":"eks:Describe","Resource":"*"`:                                    false,
		`"NotAction":"iam:*","Resource":"*"`:                                        true,
		`"NotAction":["iam:*","eks:D*"],"Resource":"*"`:                             false,
		`"Action":"*","NotResource":"arn:aws:eks:*:*:cluster/prod"`:                 true,
		`"Action":"*","NotResource":"arn:aws:eks:*:*:cluster/d*"`:                   false,
		`"Action":"*","NotResource":"arn:aws:eks:*:*:cluster/${aws:x}"`:             true,
		`"Action":"*","Resource":"arn:aws:eks:*"`:                                   true,
		`"Action":"*","Resource":"arn:*:eks:us-*:*:*"`:                              true,
		`"Action":"*","Resource":"arn:aws:eks:::cluster/dev"`:                       false,
		`"Action":"*","Resource":"arn:aws:eks:*:${aws:PrincipalAccount}:cluster/*"`: true,
		prefix + `DEV"`:                             false,
		prefix + `${AWS:UserName}"`:                 true,
		prefix + `${aws:PrincipalTag/none}*"`:       false,
		prefix + `${aws:PrincipalTag/none, 'dev'}"`: true,
		prefix + `${aws:username, 'prod'}"`:         true,
		prefix + `${aws:PrincipalTag/star}"`:        false,
		prefix + `${aws:TagKeys}"`:                  false,
		prefix + `${*}"`:                            false,
		prefix + `de${?}"`:                          false,
	} {
		p := Policies{Identity: sources(t, `{"Effect":"Allow",`+elements+`}`)}
		d := Evaluate(Request{Principal: ana, Action: "eks:DescribeCluster", Resource: cluster, Context: ctx}, p)
		if got := d.Effect == Allowed; got != want {
			t.Errorf("%s: allowed is %v, want %v", elements, got, want)
		}
	}
}

func TestVariablesNeedTheCurrentVersion(t *testing.T) {
	for version, matching := range map[string]string{`"Version":"2012-10-17",`: "ana", `"Version":"2008-10-17",`: "${aws:username}", "": "${aws:username}"} {
		p, err := Parse(`{`+version+`"Statement":{"Effect":"Allow","Action":"*","Resource":"arn:aws:s3:::${aws:username}"}}`, Identity)
		if err != nil {
			t.Fatal(err)
		}
		for _, bucket := range []string{"ana", "${aws:username}"} {
			r := Request{Principal: ana, Action: "s3:ListBucket", Resource: "arn:aws:s3:::" + bucket, Context: keys{"aws:username": {"ana"}}.context()}
			if got := Evaluate(r, Policies{Identity: []Source{{Policy: p}}}).Effect; (got == Allowed) != (bucket == matching) {
				t.Errorf("%s bucket %s: got %v", version, bucket, got)
			}
		}
	}
}

func TestDecisionAndTracePointAtStatements(t *testing.T) {
	p := Policies{Identity: sources(t, allowAll,
		`  {"Sid":"Guard","Effect":"Deny","Action":"eks:Delete*","Resource":"*",`+"\r\n"+`"Condition":{"StringNotEquals":{"aws:PrincipalTag/é":"${aws:username}"}}}`)}
	allow := StatementRef{Source: "policy p", Start: Position{1, 38}, End: Position{1, 83}}
	deny := StatementRef{Source: "policy p", Index: 1, Sid: "Guard", Start: Position{2, 3}, End: Position{3, 73}}
	for action, want := range map[string]struct {
		ref     StatementRef
		missing []string
	}{
		"eks:DescribeCluster": {allow, nil},
		"eks:DeleteCluster":   {deny, []string{"aws:PrincipalTag/é", "aws:username"}},
	} {
		r := Request{Principal: ana, Action: action, Resource: cluster}
		matched, missing := Trace(r, p)
		if diff := cmp.Diff(&want.ref, Evaluate(r, p).Statement) + cmp.Diff([]StatementRef{want.ref}, matched) + cmp.Diff(want.missing, missing); diff != "" {
			t.Errorf("%s: %s", action, diff)
		}
	}
}

func TestClonedContextIsIndependent(t *testing.T) {
	original := keys{"aws:username": {"ana"}}.context()
	clone := original.Clone()
	clone.Set("AWS:UserName")
	if original.Get("AWS:USERNAME") == nil || clone.Get("aws:username") != nil {
		t.Errorf("original %v, clone %v", original, clone)
	}
}

// BenchmarkEvaluate decides over 10 policies of 20 statements, all about the
// request's service. A quarter match its action, and go on to resources and conditions.
func BenchmarkEvaluate(b *testing.B) {
	var p Policies
	for range 10 {
		var statements []string
		for i := range 20 {
			statements = append(statements, fmt.Sprintf(
				`{"Effect":%q,"Action":["eks:List*","eks:TagResource",%q],"Resource":["arn:aws:eks:*:*:nodegroup/*","arn:aws:eks:*:*:cluster/%s"],
				"Condition":{"StringEquals":{"aws:ResourceTag/team":"team-%d"}}}`,
				[]string{"Deny", "Allow", "Allow"}[i%3], []string{"eks:Describe*", "eks:*Addon", "eks:DeleteCluster", "eks:UpdateClusterConfig"}[i%4],
				[]string{"prod-*", "d*"}[i/10], i))
		}
		p.Identity = append(p.Identity, sources(b, statements...)...)
	}
	r := Request{Principal: session, Action: "eks:DescribeCluster", Resource: cluster, Context: keys{"aws:ResourceTag/team": {"team-16"}}.context()}
	b.ReportAllocs()
	for b.Loop() {
		if d := Evaluate(r, p); d.Effect != Allowed {
			b.Fatalf("got %v", d.Effect)
		}
	}
}
