package access

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

type attributes = authorizationv1.ResourceAttributes

var (
	getSecrets = attributes{Verb: "get", Resource: "secrets", Namespace: "team-a"}
	bindRole   = attributes{Verb: "create", Group: rbacGroup, Resource: "rolebindings", Namespace: "team-a"}
)

func TestAPolicyDecidesOrLeavesItToRBAC(t *testing.T) {
	r, alice := newRig(t, cluster.API), userARN("alice")
	token := r.token(r.User(t, "alice", ""))
	r.admit(alice)
	r.grant(alice, accesspolicy.View, "team-*")
	user := r.login(token)
	r.expect(allowed, user, listPods)
	r.expect(undecided, user, attributes{Verb: "create", Group: "authorization.k8s.io", Resource: "selfsubjectaccessreviews"})
	if explanation := r.why(); explanation != "" {
		t.Fatalf("nothing was refused, yet: %s", explanation)
	}
	r.expect(undecided, user, attributes{Verb: "list", Resource: "pods", Namespace: "shop"})
	t.Log(r.why(alice+` may not list pods in the namespace "shop"`, `its scope is the namespaces ["team-*"]`,
		"AmazonEKSViewPolicy --access-scope 'type=namespace,namespaces=team-*,shop'"))
	r.expect(undecided, user, getSecrets)
	r.why("AmazonEKSViewPolicy has no rule", "kubectl create role get-secrets --verb=get --resource=secrets --namespace=team-a")

	if reason := r.review(user, getSecrets).Reason; strings.Contains(reason, "team-") || strings.Contains(reason, "alice") || !strings.Contains(reason, "slipway why") {
		t.Errorf("the reason, which anybody who posts a review can read, is %q", reason)
	}
}

func TestRevocationsHoldForACachedUser(t *testing.T) {
	r, ctx, alice := newRig(t, cluster.API), t.Context(), userARN("alice")
	token := r.token(r.User(t, "alice", ""))
	r.admit(alice)
	r.grant(alice, accesspolicy.View)
	user := r.login(token)

	setKey := func(status iamtypes.StatusType) {
		in := &iamsdk.UpdateAccessKeyInput{UserName: new("alice"), AccessKeyId: &user.Extra["accessKeyId"][0], Status: status}
		r.done(iamsdk.NewFromConfig(r.Root(t)).UpdateAccessKey(ctx, in))
	}
	setKey("Inactive")
	r.expect(denied, user, listPods)
	r.why("is inactive")
	setKey("Active")
	r.expect(allowed, user, listPods)

	r.done(r.eks.DisassociateAccessPolicy(ctx, &ekssdk.DisassociateAccessPolicyInput{ClusterName: demo, PrincipalArn: &alice, PolicyArn: new(accesspolicy.View.ARN())}))
	r.expect(undecided, user, listPods)
	r.why("The entry has no access policy")
	r.done(r.eks.DeleteAccessEntry(ctx, &ekssdk.DeleteAccessEntryInput{ClusterName: demo, PrincipalArn: &alice}))
	r.expect(denied, user, listPods)
	r.why("no access entry")
}

func TestStaleGroupsCountForNothing(t *testing.T) {
	r, alice := newRig(t, cluster.API), userARN("alice")
	token := r.token(r.User(t, "alice", ""))
	setGroups := func(groups ...string) {
		r.done(r.eks.UpdateAccessEntry(t.Context(), &ekssdk.UpdateAccessEntryInput{ClusterName: demo, PrincipalArn: &alice, KubernetesGroups: groups}))
	}
	r.admit(alice, "bound", "other")
	user := r.login(token)
	r.expect(undecided, user, listPods)
	if explanation := r.why(); explanation != "" {
		t.Fatalf("RBAC allowed it, yet: %s", explanation)
	}
	setGroups("bound")
	r.expect(allowed, user, listPods)
	r.expect(denied, user, bindRole)
	r.why("have just changed")
	setGroups("other")
	r.expect(denied, user, listPods)
	r.why(`the groups ["other"]`)

	r.grant(alice, accesspolicy.Admin)
	r.expect(allowed, user, listPods)
	r.expect(denied, user, bindRole)
	r.expect(allowed, r.login(token), bindRole)
	r.grant(alice, accesspolicy.ClusterAdmin)
	r.expect(allowed, user, bindRole)
}

func TestMastersIsWithheldAndGranted(t *testing.T) {
	r := newRig(t, cluster.ConfigMap)
	token := r.token(r.User(t, "alice", ""))
	mapTo := func(groups string) {
		r.kube.setAWSAuth(map[string]string{"mapUsers": "- {userarn: '" + userARN("alice") + "', username: alice, groups: [" + groups + "]}"})
	}
	mapTo("system:masters, ops")
	user := r.login(token)
	wantList(t, user.Groups, "ops")
	r.expect(allowed, user, attributes{Verb: "escalate", Group: rbacGroup, Resource: "clusterroles"})
	mapTo("ops")
	r.expect(undecided, user, listPods)
	r.why("Line 1 of mapUsers", "--user=alice")
	r.kube.setAWSAuth(nil)
	r.expect(denied, user, listPods)
}

func TestOurExtraCannotBeBorrowedOrInvented(t *testing.T) {
	r := newRig(t, cluster.API)
	admin := r.login(r.token(r.Root(t)))
	sealed := admin.Extra[controlplane.IdentityExtra][0]
	with := func(name string, extra ...string) authenticationv1.UserInfo {
		return authenticationv1.UserInfo{Username: name, Extra: map[string]authenticationv1.ExtraValue{controlplane.IdentityExtra: extra}}
	}
	for _, forged := range []authenticationv1.UserInfo{
		with("mallory", sealed), with(rootARN), with(rootARN, sealed, sealed), with(rootARN, sealed[32:]), with(executorUser, "00:epoch:1"),
	} {
		r.expect(denied, forged, listPods)
	}
	if explanation := r.why(); explanation != "" {
		t.Fatalf("an invented extra reached the journal: %s", explanation)
	}
	r.expect(undecided, authenticationv1.UserInfo{Username: rootARN}, listPods)

	impersonate := attributes{Verb: "impersonate", Group: "authentication.k8s.io", Resource: "userextras", Subresource: "scopes"}
	r.expect(allowed, admin, impersonate)
	impersonate.Subresource = strings.ToUpper(controlplane.IdentityExtra)
	r.expect(denied, authenticationv1.UserInfo{Username: "system:serviceaccount:a:b"}, impersonate)
	r.expect(denied, admin, impersonate)
	r.why("nobody may impersonate")
	impersonate.Verb = "impersonate:user-info"
	r.expect(denied, admin, impersonate)
	impersonate.Subresource = "*"
	r.expect(denied, authenticationv1.UserInfo{Username: "system:serviceaccount:a:b"}, impersonate)
	r.expect(denied, admin, impersonate)

	r.cluster = r.addCluster("other", cluster.API)
	r.expect(denied, admin, listPods)
}

func TestOnlyTheCurrentEpochActs(t *testing.T) {
	r := newRig(t, cluster.API)
	holder, secret := reconcile.NewHolder(r.DB, "host", time.Minute), []byte(r.cluster.ID)
	take := func() authenticationv1.UserInfo {
		lease, _, err := holder.Take(t.Context(), r.cluster.ID)
		check.OK(t, err)
		return r.login(executor.Token(secret, lease.Epoch))
	}
	first := take()
	wantList(t, first.Groups)
	r.expect(allowed, first, bindRole)
	second := take()
	r.expect(denied, first, listPods)
	r.expect(allowed, second, getSecrets)
	r.expect(denied, r.login(executor.Token(secret, 3)), listPods)
	if r.authenticate(executor.Token([]byte("another cluster's"), 2)).Authenticated {
		t.Error("another cluster's executor was let in")
	}

	observer := r.login(executor.Token(secret, executor.ObserverEpoch))
	r.expect(allowed, observer, listPods)
	r.expect(allowed, observer, attributes{Verb: "create", Group: "authorization.k8s.io", Resource: "subjectaccessreviews"})
	for _, request := range []attributes{getSecrets, bindRole, {Verb: "get", Resource: "pods", Subresource: "exec"}, {Verb: "patch", Resource: "nodes"}} {
		r.expect(denied, observer, request)
	}
}

func TestASuggestedCommandKeepsTextAsText(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", "$(echo x)", "`echo x`", "*", "a;b", `\`, "~"}
	out, err := exec.Command("/bin/sh", "-c", command(append([]string{"printf", `%s\n`}, words...)...)).Output()
	check.OK(t, err)
	wantList(t, strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"), words...)
	wantList(t, []string{word("a\n\x1b[2J")}, "'a??[2J'")
}

func BenchmarkReviewByPolicy(b *testing.B) {
	r := newRig(b, cluster.API)
	user := r.login(r.token(r.Root(b)))
	for b.Loop() {
		r.expect(allowed, user, listPods)
	}
}
