package policy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestExplainGivesTheNearestMissAndAFixForEachLayer(t *testing.T) {
	p := layers{
		identity: `{"Effect":"Allow","Action":"eks:List*","Resource":"*"},
			{"Sid":"Own","Effect":"Allow","Action":"eks:*","Resource":"*","Condition":{"StringEquals":{"aws:ResourceTag/team":"${aws:PrincipalTag/team}"}}}`,
		boundary: allowSQS,
	}.parse(t)
	r := Request{Principal: session, Action: "eks:DeleteCluster", Resource: cluster, Context: keys{"aws:ResourceTag/team": {"red"}, "aws:PrincipalTag/team": {"blue"}}.context()}
	want := `No identity-based policy allows "eks:DeleteCluster" on "arn:aws:eks:us-east-1:111122223333:cluster/dev".
  The nearest is Statement[1] (Sid "Own", line 2) of policy p:
    Its condition fails: StringEquals on "aws:ResourceTag/team" lists "${aws:PrincipalTag/team}" (here "blue"); the request has "red".
  To allow it, add this statement to a policy of arn:aws:iam::111122223333:role/tools/ci:
    {"Effect": "Allow", "Action": "eks:DeleteCluster", "Resource": "arn:aws:eks:us-east-1:111122223333:cluster/dev"}
No permissions boundary allows "eks:DeleteCluster" on "arn:aws:eks:us-east-1:111122223333:cluster/dev".
  To allow it, add this statement to policy p:
    {"Effect": "Allow", "Action": "eks:DeleteCluster", "Resource": "arn:aws:eks:us-east-1:111122223333:cluster/dev"}`
	if diff := cmp.Diff(want, Explain(r, p)); diff != "" {
		t.Error(diff)
	}
}

func TestExplainNamesTheCause(t *testing.T) {
	deny := func(elements string) layers {
		return layers{identity: allowAll + `,{"Effect":"Deny",` + elements + `}`}
	}
	for _, tt := range []struct {
		caller Principal
		layers layers
		want   string
	}{
		{root, layers{}, "root user needs no policy"},
		{ana, layers{identity: allowAll}, "Allowed by Statement[0] (line 1) of policy p"},
		{ana, deny(`"Action":"sts:*","Resource":"*"`), `narrow its Action so that "sts:*" no longer covers`},
		{ana, deny(`"Action":"sts:AssumeRole","Resource":"*"`), "remove the statement"},
		{ana, deny(`"NotAction":"eks:*","Resource":"*"`), `add "sts:AssumeRole" to its NotAction`},
		{ana, deny(`"Action":"*","NotResource":"arn:aws:s3:::a"`), `role/target" to its NotResource`},
		{ana, deny(`"Action":"*","Resource":"*","Condition":{"BoolIfExists":{"a:mfa":false}}`), `holds: BoolIfExists on "a:mfa" lists "false"; the request has no such key`},
		{ana, layers{identity: `{"Effect":"Allow","Action":["s3:*","sts:Get*"],"Resource":"*"}`}, `Its Action lists "sts:Get*", which does not cover`},
		{ana, layers{identity: `{"Effect":"Allow","NotAction":"sts:*","Resource":"*"}`}, `Its NotAction lists "sts:*", which excludes`},
		{ana, layers{identity: `{"Effect":"Allow","Action":"*","Resource":"arn:aws:iam::*:role/${a:b}"}`}, `no single value for "a:b"`},
		{ana, layers{trust: allowTo("AWS", home)}, "names only the account"},
		{ana, layers{trust: allowTo("AWS", abroad)}, `Its Principal lists AWS "444455556666"`},
		{session, layers{trust: allowTo("AWS", session.EntityARN)}, `an earlier user or role of that name (id "AROA0"`},
		{federated, layers{identity: allowAll}, "given no session policy"},
		{eks, layers{trust: allowTo("AWS", home)}, `"Principal": {"Service": "eks.amazonaws.com"}`},
		{pod, layers{trust: allowTo("AWS", home)}, `{"StringEquals": {"issuer.example/id/1:sub": "system:serviceaccount:a:b"}}`},
	} {
		p := tt.layers.parse(t)
		if p.Resource != nil {
			p.Resource.Bindings = map[string]string{session.EntityARN: "AROA0"}
		}
		r := Request{
			Principal: tt.caller, Action: "sts:AssumeRole", Resource: "arn:aws:iam::" + home + ":role/target",
			Context: keys{"issuer.example/id/1:sub": {"system:serviceaccount:a:b"}}.context(),
		}
		if got := Explain(r, p); !strings.Contains(got, tt.want) {
			t.Errorf("want %s in:\n%s", tt.want, got)
		}
	}
}
