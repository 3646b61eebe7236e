package fargate

import (
	"strings"
	"testing"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eks/admission"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
)

func TestAdmission(t *testing.T) {
	r := serve(t)
	stop := r.Execute(t, r.service.Task)
	for name, namespace := range map[string]string{"a": "shop-*", "b": "shop-??", "c": "*"} {
		in := r.request(name, namespace)
		in.PodExecutionRoleArn, in.Selectors[0].Labels = new(r.podRole(name)), map[string]string{"*/tier": "web"}
		r.create(in)
		r.await(name, types.FargateProfileStatusActive)
	}
	stop()
	r.create(r.request("0-creating", "*"))
	expect := func(pod, want string) {
		t.Helper()
		admitted := &admission.Pod{Pod: *podOf(t, pod)}
		must(t, r.service.Mutate(t.Context(), r.Cluster, admitted))
		if got := admitted.Spec.SchedulerName + " " + admitted.Labels[profileLabel]; got != want {
			t.Errorf("%s: got %q, want %q", pod, got, want)
		}
	}
	const (
		web    = "metadata: {namespace: shop-eu, labels: {x.io/tier: web}"
		daemon = web + ", ownerReferences: [{kind: DaemonSet, controller: true}]}\n" +
			"spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [NODE]}]}]}}}}"
	)
	naming := func(name string) string {
		return strings.Replace(web, "labels: {", "labels: {"+profileLabel+": "+name+", ", 1) + "}"
	}
	expect(web+"}", "fargate-scheduler a")
	expect(naming("b"), "fargate-scheduler b")
	expect(naming("0-creating"), "fargate-scheduler a")
	expect("metadata: {namespace: shop-eu, labels: {x.io/tier: db}}", " ")
	expect(web+"}\nspec: {nodeName: chosen}", " ")
	expect(web+", annotations: {"+computeTypeKey+": ec2}}", " ")
	expect(strings.Replace(daemon, "NODE", "ip-10-0-1-5.ec2.internal", 1), " ")
	expect(strings.Replace(daemon, "NODE", "fargate-ip-10-0-1-5.ec2.internal", 1), "fargate-scheduler ")

	iam := iamsdk.NewFromConfig(r.Root(t))
	_, err := iam.DeleteRole(t.Context(), &iamsdk.DeleteRoleInput{RoleName: new("a")})
	must(t, err)
	r.podRole("a")
	expect(web+"}", "fargate-scheduler b")
	_, err = iam.UpdateAssumeRolePolicy(t.Context(), &iamsdk.UpdateAssumeRolePolicyInput{RoleName: new("b"), PolicyDocument: new(iamtest.Trusting("Service", "ec2.amazonaws.com"))})
	must(t, err)
	expect(naming("b"), "fargate-scheduler c")
	for name, words := range map[string]string{"a": "made again", "b": "does not trust"} {
		if issues := r.describe(name).Health.Issues; len(issues) != 1 || !strings.Contains(*issues[0].Message, words) {
			t.Errorf("profile %s has the issues %+v", name, issues)
		}
	}
}

// The test's API server refuses every eviction.
func TestAPodsWorkerThroughPatchRestartAndDeletion(t *testing.T) {
	r := serve(t)
	stop := r.Execute(t, r.service.Task)
	r.create(r.request("system", "kube-system"))
	r.await("system", types.FargateProfileStatusActive)
	admitted := func() (entry, mapping bool) {
		out, err := r.eks.DescribeAccessEntry(t.Context(), &ekssdk.DescribeAccessEntryInput{ClusterName: new("demo"), PrincipalArn: &r.role})
		auth, failure := client.ConfigMaps.In(r.Kube, "kube-system").Get(t.Context(), "aws-auth")
		must(t, failure)
		return err == nil && *out.AccessEntry.Type == "FARGATE_LINUX", strings.Contains(auth.Data["mapRoles"], "system:node-proxier")
	}
	if entry, mapping := admitted(); !entry || !mapping {
		t.Errorf("the role has an entry: %v, and a mapping: %v", entry, mapping)
	}
	_, err := client.Pods.In(r.Kube, "kube-system").Create(t.Context(), podOf(t, "metadata: {name: dns, namespace: kube-system, labels: {"+profileLabel+": system}}\n"+
		"spec: {nodeSelector: {topology.kubernetes.io/zone: "+r.Cluster.Scope.Region+"b}}"))
	must(t, err)
	w := r.AwaitWorkers(t, 1)[0]
	if !strings.HasPrefix(w.NodeName, "fargate-ip-10-0-2-") {
		t.Errorf("the node %s is not in the zone that the pod asks for", w.NodeName)
	}
	interfaces := func() string {
		return r.ec2.Call("DescribeNetworkInterfaces").Get("networkInterfaceSet/description")
	}
	if got := interfaces(); !strings.Contains(got, "kube-system/dns") {
		t.Errorf("the interfaces are %q", got)
	}

	first, err := r.service.Patch(t.Context(), r.Cluster.ID, "kube-system", "")
	must(t, err)
	stop()
	r.Execute(t, r.service.Task)
	second, err := r.service.Patch(t.Context(), r.Cluster.ID, "", "dns")
	must(t, err)
	if len(first) != 1 || len(second) != 1 || !first[0].TerminationAt.After(r.Clock.Now()) || !second[0].TerminationAt.Equal(first[0].TerminationAt) {
		t.Errorf("a patch gave %+v, and another after a restart %+v", first, second)
	}

	must(t, r.delete("system"))
	must(t, r.Clock.Advance(t.Context(), drainPause))
	r.await("system", gone)
	r.AwaitWorkers(t, 0)
	if n := r.service.Events.(*eventCounter).Load(); n != 1 {
		t.Errorf("two patches and a deletion published %d events, want 1", n)
	}
	if entry, mapping := admitted(); entry || mapping || strings.Contains(interfaces(), "Fargate") {
		t.Errorf("an entry is left: %v, a mapping: %v, and the interfaces %q", entry, mapping, interfaces())
	}
}

func TestDeletionEndsThoughItsPodGoesBeforeTheWatchStarts(t *testing.T) {
	r := serve(t)
	r.create(r.request("system", "kube-system"))
	stop := r.Execute(t, r.service.Task)
	r.await("system", types.FargateProfileStatusActive)
	stop()
	pods := client.Pods.In(r.Kube, "kube-system")
	_, err := pods.Create(t.Context(), podOf(t, "metadata: {name: dns, namespace: kube-system, labels: {"+profileLabel+": system}}"))
	must(t, err)
	// The first pass deletes the pod, and nothing tells the next.
	must(t, r.delete("system"))
	release := r.StallWatches(t)
	r.Execute(t, r.service.Task)
	ec2test.Await(t, true, func() bool {
		_, err := pods.Get(t.Context(), "dns")
		return apierrors.IsNotFound(err)
	})
	release()
	r.await("system", gone)
}
