package e2e

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken/idtokentest"
	"github.com/slipway-k8s/slipway/test/harness"
)

// TestAccess takes one cluster through the three authentication modes, so its parts run in order.
func TestAccess(t *testing.T) {
	t.Parallel()
	issuer := idtokentest.Start(t)
	c := serveTrusting(t, issuer).CreateCluster("dev", func(in *eks.CreateClusterInput) { in.AccessConfig = nil })
	c.Kubectl("create", "namespace", "team-a")
	c.Kubectl("create", "role", "readers", "-n", "team-a", "--verb=list", "--resource=pods")
	c.Kubectl("create", "rolebinding", "readers", "-n", "team-a", "--role=readers", "--group=readers")
	l := newAccessLab(t, c)

	l.run("a master from aws-auth is removed at once", aMasterIsRemovedAtOnce)
	l.run("many requests at once all read aws-auth", manyMappedRequestsAtOnce)
	modesKeepAndLoseTheRightPeople(l)
	l.run("a viewer of some namespaces", aViewerOfSomeNamespaces)
	l.run("every rule of the five policies", everyRuleOfThePolicies)
	l.run("only ClusterAdmin passes the escalation check", onlyClusterAdminEscalates)
	l.run("a removal holds on the next request", aRemovalHoldsOnTheNextRequest)
	l.run("impersonation borrows no policy", impersonationBorrowsNoPolicy)
	l.run("a recreated role", aRecreatedRole)
	l.run("bad tokens", badTokens)
	l.run("an OIDC provider", func(l accessLab) { anOIDCProvider(l, issuer) })
	l.run("IAM and Kubernetes decide apart", iamAndKubernetesDecideApart)
	l.run("another account", anotherAccount)
	l.run("the example in the docs", theAccessPagesExample)
}

// serveTrusting starts a server whose trust store holds the issuer's certificate.
func serveTrusting(t *testing.T, issuer *idtokentest.Issuer) *harness.Server {
	s := harness.New(t)
	roots := filepath.Join(s.Dir, "issuer.pem")
	harness.Check(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600))
	server := s.Command("slipway", "serve").WithEnv("SSL_CERT_FILE=" + roots).Background()
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the server's log:\n%s", server.Stderr())
		}
	})
	harness.Eventually(t, "the server to start", func() error {
		if server.Ended() {
			t.Fatalf("the server ended: %s", server.Stderr())
		}
		return s.Command("slipway", "status").Try().Err()
	})
	s.ReadEnv()
	return s
}

func userMapping(arn, groups string) string {
	return fmt.Sprintf("- userarn: %s\n  username: %s\n  groups: [%s]\n", arn, filepath.Base(arn), groups)
}

func aMasterIsRemovedAtOnce(l accessLab) {
	arn, master := l.user("master")
	master.unknown()
	l.why("no mapping for "+arn, "mapUsers")
	l.setAWSAuth(map[string]string{"mapUsers": userMapping(arn, "system:masters, readers")})
	master.kubectl("create", "clusterrole", "made-by-a-master", "--verb=*", "--resource=secrets").Must()
	master.reads("/api/v1/secrets")

	l.setAWSAuth(map[string]string{"mapUsers": userMapping(arn, "readers")})
	master.forbidden("/api/v1/secrets")
	l.why("Line 1 of mapUsers", "may not list secrets")
	master.reads(teamAPods)
	l.setAWSAuth(map[string]string{"mapUsers": ""})
	master.shutOut()
}

// manyMappedRequestsAtOnce sends more requests than the API server has places for. Each keeps its place while aws-auth is read.
func manyMappedRequestsAtOnce(l accessLab) {
	arn, busy := l.user("busy")
	l.setAWSAuth(map[string]string{"mapUsers": userMapping(arn, "system:masters")})
	busy.reads(teamAPods)
	var group errgroup.Group
	for range 120 {
		group.Go(func() error {
			status, reply, err := busy.send(http.MethodGet, teamAPods, nil, nil)
			if err == nil && status != http.StatusOK {
				err = fmt.Errorf("status %d: %s", status, reply)
			}
			return err
		})
	}
	harness.Check(l.t, group.Wait())
	if !strings.Contains(busy.get("/metrics", nil, http.StatusOK), `dispatched_requests_total{flow_schema="eks-exempt",priority_level="exempt"}`) {
		l.t.Error("the reads of aws-auth queued with the requests that wait for them")
	}
}

func (l accessLab) awaitUpdate(u *types.Update) {
	l.t.Helper()
	harness.Eventually(l.t, string(u.Type), func() error {
		out, err := l.EKS().DescribeUpdate(l.t.Context(), &eks.DescribeUpdateInput{Name: &l.Name, UpdateId: u.Id})
		harness.Check(l.t, err)
		return harness.Equal(out.Update.Status, types.UpdateStatusSuccessful)
	})
}

func (l accessLab) moveTo(mode types.AuthenticationMode) error {
	l.t.Helper()
	out, err := l.EKS().UpdateClusterConfig(l.t.Context(), &eks.UpdateClusterConfigInput{
		Name: &l.Name, AccessConfig: &types.UpdateAccessConfigRequest{AuthenticationMode: mode},
	})
	if err == nil {
		l.awaitUpdate(out.Update)
	}
	return err
}

func (l accessLab) cannotMoveTo(mode types.AuthenticationMode) {
	l.t.Helper()
	if err := l.moveTo(mode); err == nil || !strings.Contains(err.Error(), "Unsupported authentication mode update") {
		l.t.Fatalf("moving to %s: %v", mode, err)
	}
}

// modesKeepAndLoseTheRightPeople is no subtest, since those that follow need the mode that it leaves.
func modesKeepAndLoseTheRightPeople(l accessLab) {
	keptARN, kept := l.user("kept")
	lostARN, lost := l.user("lost")
	creator, mappings := l.as(l.Keys()), userMapping(keptARN, "system:masters")+userMapping(lostARN, "readers")
	l.setAWSAuth(map[string]string{"mapUsers": "\uFEFF" + strings.ReplaceAll(mappings, "\n", "\r\n")})
	kept.reads("/api/v1/nodes")
	lost.reads(teamAPods)
	_, err := l.EKS().CreateAccessEntry(l.t.Context(), &eks.CreateAccessEntryInput{ClusterName: &l.Name, PrincipalArn: &keptARN})
	harness.Check(l.t, harness.Equal(harness.ErrorCode(err), "InvalidRequestException"))
	l.cannotMoveTo(types.AuthenticationModeApi)

	harness.Check(l.t, l.moveTo(types.AuthenticationModeApiAndConfigMap))
	listed, err := l.EKS().ListAccessEntries(l.t.Context(), &eks.ListAccessEntriesInput{ClusterName: &l.Name})
	harness.Check(l.t, err)
	harness.Check(l.t, harness.Equal(strings.Join(listed.AccessEntries, " "), "arn:aws:iam::"+l.account()+":root"))
	l.admit(keptARN, "readers")
	kept.forbidden("/api/v1/nodes")
	lost.reads(teamAPods)

	l.setAWSAuth(map[string]string{"mapUsers": mappings + "  username: a: b\n"})
	lost.shutOut()
	l.why("aws-auth is broken at line 7 of mapUsers")
	kept.reads(teamAPods)
	l.setAWSAuth(map[string]string{"mapUsers": mappings})
	lost.reads(teamAPods)

	harness.Check(l.t, l.moveTo(types.AuthenticationModeApi))
	lost.shutOut()
	l.why("no access entry for "+lostARN, "aws-auth ConfigMap is not read in this mode")
	kept.reads(teamAPods)
	creator.reads("/api/v1/secrets")
	l.cannotMoveTo(types.AuthenticationModeApiAndConfigMap)
	l.cannotMoveTo(types.AuthenticationModeConfigMap)
}

func aRemovalHoldsOnTheNextRequest(l accessLab) {
	const services = "/api/v1/namespaces/team-a/services"
	ctx := l.t.Context()
	arn, keys := l.User("leaver")
	leaver := l.as(keys)
	l.admit(arn, "readers", "other")
	l.grant(arn, "View")
	leaver.reads(services)
	l.done(l.EKS().DisassociateAccessPolicy(ctx, &eks.DisassociateAccessPolicyInput{ClusterName: &l.Name, PrincipalArn: &arn, PolicyArn: accessPolicyARN("View")}))
	leaver.forbidden(services)
	l.why("may not list services", "The entry has no access policy")

	setGroups := func(groups ...string) {
		l.done(l.EKS().UpdateAccessEntry(ctx, &eks.UpdateAccessEntryInput{ClusterName: &l.Name, PrincipalArn: &arn, KubernetesGroups: groups}))
	}
	setGroups("readers")
	leaver.reads(teamAPods)
	setGroups("other")
	leaver.forbidden(teamAPods)
	l.why("may not list pods", `the groups ["other"]`)

	leaver.reads("/api")
	l.expel(arn)
	leaver.shutOut()
	l.follow(l.why("no access entry for "+arn), "aws")

	leaver.reads("/api")
	l.done(l.IAM().DeleteAccessKey(ctx, &iam.DeleteAccessKeyInput{UserName: new("leaver"), AccessKeyId: &keys.AccessKeyID}))
	leaver.shutOut()
	l.why(keys.AccessKeyID, "deleted")
}

func impersonationBorrowsNoPolicy(l accessLab) {
	arn, victim := l.user("victim")
	l.admit(arn)
	l.grant(arn, "View")
	victim.reads(teamAPods)
	var self authenticationv1.SelfSubjectReview
	harness.Check(l.t, json.Unmarshal([]byte(victim.kubectl("auth", "whoami", "-o", "json").Must()), &self))
	extra := self.Status.UserInfo.Extra[controlplane.IdentityExtra]

	l.Kubectl("create", "serviceaccount", "impersonator", "-n", "team-a")
	l.Kubectl("create", "clusterrolebinding", "impersonator", "--clusterrole=cluster-admin", "--serviceaccount=team-a:impersonator")
	byRBAC := bearer{l, l.Kubectl("create", "token", "impersonator", "-n", "team-a")}
	for _, impersonator := range []bearer{byRBAC, l.as(l.Keys())} {
		impersonator.get(teamAPods, http.Header{"Impersonate-User": {arn}}, http.StatusForbidden)
		impersonator.get(teamAPods, http.Header{"Impersonate-User": {arn}, "Impersonate-Group": {"readers"}}, http.StatusOK)
		// A header's name is folded to lower case before its escapes are decoded.
		escaped := url.PathEscape(controlplane.IdentityExtra)
		for _, key := range []string{escaped, "%45" + escaped[1:]} {
			reply := impersonator.get(teamAPods, http.Header{"Impersonate-User": {arn}, "Impersonate-Extra-" + key: extra}, http.StatusForbidden)
			if !strings.Contains(reply, "nobody may impersonate") {
				l.t.Errorf("impersonating %s was refused for another reason: %s", key, reply)
			}
		}
	}
	l.why("another's access policies")
}

func aRecreatedRole(l accessLab) {
	caller, trust := l.assumer(l.Keys(), "phoenix-user"), trustingAccount(l.account())
	role := l.Role("phoenix", trust)
	l.admit(role, "readers")
	before := l.as(l.assume(caller, role))
	before.reads(teamAPods)

	l.done(l.IAM().DeleteRole(l.t.Context(), &iam.DeleteRoleInput{RoleName: new("phoenix")}))
	after := l.as(l.assume(caller, l.Role("phoenix", trust)))
	before.shutOut()
	after.unknown()
	l.why("deleted and recreated", "delete-access-entry")
	l.expel(role)
	l.admit(role, "readers")
	after.reads(teamAPods)
	before.shutOut()
}

func badTokens(l accessLab) {
	good, elsewhere := l.as(l.Keys()).token, l
	elsewhere.Cluster = l.Server.Cluster("elsewhere")
	for words, token := range map[string]string{
		"cut short":                    good[:len(good)-24],
		"longer than 4096 bytes":       good + strings.Repeat("A", 8000),
		`not signed for cluster "dev"`: elsewhere.as(l.Keys()).token,
	} {
		bearer{l, token}.unknown()
		if strings.Contains(l.why(words), token[20:60]) {
			l.t.Errorf("the explanation holds the token")
		}
	}
}

func anOIDCProvider(l accessLab, issuer *idtokentest.Issuer) {
	alice := bearer{l, issuer.Token(idtokentest.Claims{"groups": []string{"readers"}})}
	alice.unknown()
	l.why(issuer.URL, "is not an identity provider")
	harness.Check(l.t, harness.Equal(issuer.Requests.Load(), 0))

	associated, err := l.EKS().AssociateIdentityProviderConfig(l.t.Context(), &eks.AssociateIdentityProviderConfigInput{
		ClusterName: &l.Name, Oidc: &types.OidcIdentityProviderConfigRequest{
			IdentityProviderConfigName: new("corp"), IssuerUrl: new(issuer.URL), ClientId: new(idtokentest.ClientID), GroupsClaim: new("groups"),
		},
	})
	harness.Check(l.t, err)
	l.awaitUpdate(associated.Update)
	bearer{l, issuer.Token(idtokentest.Claims{"aud": "other"})}.unknown()
	l.why("lacks the client id")
	alice.forbidden("/api/v1/nodes")
	l.why(issuer.URL+"#alice", "may not list nodes")
	alice.reads(teamAPods)

	l.done(l.EKS().DisassociateIdentityProviderConfig(l.t.Context(), &eks.DisassociateIdentityProviderConfigInput{
		ClusterName: &l.Name, IdentityProviderConfig: &types.IdentityProviderConfig{Type: new("oidc"), Name: new("corp")},
	}))
	alice.shutOut()
	l.why("identity provider")
}

func iamAndKubernetesDecideApart(l accessLab) {
	arn, keys := l.User("denied-by-iam")
	l.done(l.IAM().PutUserPolicy(l.t.Context(), &iam.PutUserPolicyInput{UserName: new("denied-by-iam"), PolicyName: new("lockdown"),
		PolicyDocument: new(`{"Version":"2012-10-17","Statement":{"Sid":"Nothing","Effect":"Deny","Action":"*","Resource":"*"}}`)}))
	l.admit(arn, "readers")
	_, err := eks.NewFromConfig(l.Config(keys)).DescribeCluster(l.t.Context(), &eks.DescribeClusterInput{Name: &l.Name})
	harness.Check(l.t, harness.Equal(harness.ErrorCode(err), "AccessDeniedException"))
	l.as(keys).reads(teamAPods)
	l.why(arn, "eks:DescribeCluster", "lockdown", "Nothing")

	powerful := l.Role("powerful", trustingAccount(l.account()), "AdministratorAccess")
	l.as(l.assume(l.assumer(l.Keys(), "powerful-user"), powerful)).unknown()
	l.why("no access entry for " + powerful)
}

func anotherAccount(l accessLab) {
	const partner = "444455556666"
	var variables map[string]string
	harness.Check(l.t, json.Unmarshal([]byte(l.Slipway("account", "create", partner, "--json")), &variables))
	root := aws.Credentials{AccessKeyID: variables["AWS_ACCESS_KEY_ID"], SecretAccessKey: variables["AWS_SECRET_ACCESS_KEY"]}
	l.as(root).unknown()
	_, err := eks.NewFromConfig(l.Config(root)).DescribeCluster(l.t.Context(), &eks.DescribeClusterInput{Name: &l.Name})
	harness.Check(l.t, harness.Equal(harness.ErrorCode(err), "ResourceNotFoundException"))

	visitor := l.assumer(root, "visitor")
	l.admit("arn:aws:iam::"+partner+":user/visitor", "readers")
	l.as(visitor).reads(teamAPods)
	l.as(visitor).forbidden("/api/v1/nodes")

	guarded := l.Role("guarded", `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"sts:AssumeRole",
		"Principal":{"AWS":"`+partner+`"},"Condition":{"StringLike":{"sts:RoleSessionName":"pat@*"}}}}`)
	l.admit(guarded)
	l.grant(guarded, "AdminView")
	_, err = sts.NewFromConfig(l.Config(visitor)).AssumeRole(l.t.Context(), &sts.AssumeRoleInput{RoleArn: &guarded, RoleSessionName: new("sam")})
	harness.Check(l.t, harness.Equal(harness.ErrorCode(err), "AccessDenied"))
	l.why("trust policy", "sts:RoleSessionName", "pat@*", "sam")
	l.as(l.assume(visitor, guarded)).reads("/api/v1/nodes")
}

// theAccessPagesExample runs the page's first script, with the real AWS CLI, and compares the explanation that the page shows.
func theAccessPagesExample(l accessLab) {
	page, err := os.ReadFile(filepath.Join(harness.Repository(l.t), "docs", "access.md"))
	harness.Check(l.t, err)
	blocks := strings.Split(string(page), "```")
	script, shown := strings.TrimPrefix(blocks[1], "sh"), strings.TrimSpace(blocks[3])
	harness.Program(l.t, "aws")
	l.Command("/bin/sh", "-ec", script).WithEnv("KUBECONFIG="+l.Kubeconfig()).MustFail("No resources found in team-a", "Forbidden")
	l.why(strings.Split(shown, " ... ")...)
}
