package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/test/harness"
)

// flow is a request that a pod makes, and whether it should get through.
type flow struct {
	from   corev1.Pod
	to     string
	passes bool
}

// awaitFlows takes only the pod's own timeout for a blocked request.
func awaitFlows(t *testing.T, c *harness.Cluster, what string, flows ...flow) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		wrong := make([]error, len(flows))
		var requests sync.WaitGroup
		for i, f := range flows {
			request := c.Exec(f.from.Namespace, f.from.Name, "get", "http://"+f.to)
			requests.Go(func() {
				err := request.Try().Err()
				if blocked := err != nil && strings.Contains(err.Error(), "Client.Timeout"); f.passes && err != nil || !f.passes && !blocked {
					wrong[i] = errors.Join(fmt.Errorf("%s to %s should pass: %t", f.from.Name, f.to, f.passes), err)
				}
			})
		}
		requests.Wait()
		return errors.Join(wrong...)
	})
}

const blockPolicy = `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: by-address}
spec:
  podSelector: {matchLabels: {app: api}}
  ingress: [{from: [{ipBlock: {cidr: 0.0.0.0/0, except: [%s/32]}}], ports: [{port: %d}]}]
  egress: [{to: [{ipBlock: {cidr: %s/32}}], ports: [{port: 8000, endPort: 8080}]}]
`

func TestNetworkPoliciesHoldOnlyWhileTheCNIEnforcesThem(t *testing.T) {
	t.Parallel()
	c := harness.Start(t).CreateCluster("demo")
	c.LoadApp()
	c.CreateNodegroup("nodes", 2)
	c.Kubectl("create", "namespace", "shop")
	c.Kubectl("create", "namespace", "ops")
	c.Kubectl("label", "namespace", "ops", "purpose=monitoring")
	c.Apply(harness.AppManifest("web", 1)+"---\n"+harness.AppManifest("api", 2), "-n", "shop")
	c.Apply(harness.AppManifest("probe", 1), "-n", "ops")
	c.Apply(harness.AppManifest("stranger", 1))
	c.Kubectl("apply", "-n", "shop", "-f", filepath.Join(harness.Repository(t), "examples", "network-policy"))
	web, apis := c.AwaitPods("shop", "app=web", 1)[0], c.AwaitPods("shop", "app=api", 2)
	probe, stranger := c.AwaitPods("ops", "app=probe", 1)[0], c.AwaitPods("default", "app=stranger", 1)[0]
	at := func(p corev1.Pod) string { return p.Status.PodIP + ":8080" }
	unenforced := []flow{{stranger, at(apis[0]), true}, {stranger, at(apis[1]), true}, {web, at(stranger), true}}
	awaitFlows(t, c, "policies to mean nothing", unenforced...)

	cni := addonOf(t, c, "vpc-cni")
	cni.create(eks.CreateAddonInput{ConfigurationValues: new(`{"enableNetworkPolicy": "true"}`), ResolveConflicts: types.ResolveConflictsOverwrite})
	cni.settles(types.AddonStatusActive)
	awaitFlows(t, c, "the example's policies to hold",
		flow{web, at(apis[0]), true}, flow{web, at(apis[1]), true}, flow{web, "api", true}, flow{probe, "web.shop", true},
		flow{stranger, at(web), false}, flow{stranger, at(apis[0]), false}, flow{stranger, at(apis[1]), false},
		flow{probe, at(apis[0]), false}, flow{apis[0], at(web), false}, flow{web, at(stranger), false})

	c.Apply(fmt.Sprintf(blockPolicy, probe.Status.PodIP, 8080, probe.Status.PodIP), "-n", "shop")
	awaitFlows(t, c, "the address blocks to hold",
		flow{stranger, at(apis[0]), true}, flow{probe, at(apis[0]), false}, flow{apis[0], at(probe), true}, flow{apis[0], at(stranger), false})
	c.Apply(fmt.Sprintf(blockPolicy, probe.Status.PodIP, 9090, probe.Status.PodIP), "-n", "shop")
	c.Kubectl("label", "namespace", "ops", "purpose-")
	awaitFlows(t, c, "another port and a lost label to close the way", flow{stranger, at(apis[0]), false}, flow{probe, at(web), false})

	cni.ends(cni.update(eks.UpdateAddonInput{ConfigurationValues: new("")}), types.UpdateStatusSuccessful)
	awaitFlows(t, c, "policies to mean nothing again", unenforced...)
}
