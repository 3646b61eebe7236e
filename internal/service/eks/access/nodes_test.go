package access

import (
	"errors"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const instance = "i-0123456789abcdef0"

func TestANodeGroupsRoleJoinsInEveryMode(t *testing.T) {
	r := newRig(t, cluster.ConfigMap)
	role, e := r.role("node"), &executor.Executor{Kube: r.kube.client}
	r.instances[instance] = ec2.Instance{Scope: r.cluster.Scope, State: ec2.Running, PrivateDNSName: "ip-10-0-0-5.ec2.internal"}
	token := r.token(r.assume(role, instance))
	for range 2 {
		r.asRoot(func(c *api.Call) error { return r.service.AdmitNodeRole(c, r.cluster, role) })
	}
	r.turnedAway(token, instanceUser)

	check.OK(t, r.service.MapNodeRole(t.Context(), e, r.cluster, role))
	node := r.login(token)
	wantList(t, append(node.Groups, node.Username), "system:bootstrappers", "system:nodes", "system:node:ip-10-0-0-5.ec2.internal")
	check.OK(t, r.service.UnmapNodeRole(t.Context(), e, r.cluster, role))
	r.turnedAway(token)

	r.setMode(cluster.API)
	before := r.why()
	r.expect(undecided, r.login(token), getSecrets)
	if after := r.why(); after != before {
		t.Errorf("a kubelet's request was journaled: %s", after)
	}
	r.asRoot(func(c *api.Call) error { return r.service.DismissNodeRole(c.Tx, r.cluster, role) })
	r.turnedAway(token, "--type EC2_LINUX")
}

func TestANodeIsNamedOnlyAfterALiveInstanceOfItsAccount(t *testing.T) {
	r := newRig(t, cluster.API)
	role := r.role("node")
	r.asRoot(func(c *api.Call) error { return r.service.AdmitNodeRole(c, r.cluster, role) })
	r.instances["ended"] = ec2.Instance{Scope: r.cluster.Scope, State: ec2.Terminated, PrivateDNSName: "a"}
	r.instances["foreign"] = ec2.Instance{Scope: api.NewScope("444455556666", "us-east-1"), State: ec2.Running, PrivateDNSName: "b"}
	for _, session := range []string{"ended", "foreign", "alice"} {
		r.turnedAway(r.token(r.assume(role, session)), `no such instance as "`+session+`"`)
	}
}

func TestANodeGroupLeavesWhatOthersMade(t *testing.T) {
	r := newRig(t, cluster.APIAndConfigMap)
	role, e := r.role("node"), &executor.Executor{Kube: r.kube.client}
	r.admit(role)
	r.asRoot(func(c *api.Call) error {
		return errors.Join(r.service.AdmitNodeRole(c, r.cluster, role), r.service.DismissNodeRole(c.Tx, r.cluster, role))
	})
	wantList(t, r.principals(nil), role, rootARN)

	r.kube.setAWSAuth(map[string]string{"mapRoles": "broken: [", "mapUsers": "[]"})
	check.OK(t, r.service.MapNodeRole(t.Context(), e, r.cluster, role))
	check.OK(t, r.service.UnmapNodeRole(t.Context(), e, r.cluster, role))
	r.setMode(cluster.ConfigMap)
	if err := r.service.MapNodeRole(t.Context(), e, r.cluster, role); !errors.As(err, new(*awsauth.Fault)) {
		t.Errorf("with no entry to stand in for a broken mapRoles: %v", err)
	}
	data, err := r.service.readAWSAuth(t.Context(), r.cluster.ID)
	check.OK(t, err)
	wantList(t, []string{data["mapRoles"], data["mapUsers"]}, "broken: [", "[]")
}
