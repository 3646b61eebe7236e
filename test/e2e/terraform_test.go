package e2e

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestTerraformExample(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	tf := s.Tofu(filepath.Join(harness.Repository(t), "examples", "terraform"))

	// More nodes than the group's maximum fail the apply halfway, and the next one goes on from there.
	tf.Command("apply", "-auto-approve", "-var", "nodes=6").MustFail("CreateNodegroup", "InvalidParameterException")
	c := s.Cluster("example")
	created := *c.Describe().CreatedAt
	tf.Apply()
	if now := *c.Describe().CreatedAt; !now.Equal(created) {
		t.Errorf("the second apply replaced the cluster of %s", created)
	}
	tf.RequireEmptyPlan()

	s.LoadApp()
	c.Kubectl("create", "serviceaccount", "app")
	c.Kubectl("run", "app", "--image", harness.AppImage, "--overrides", `{"spec": {"serviceAccountName": "app"}}`)
	c.AwaitPods("default", "run=app", 1)
	c.AwaitPods("kube-system", "app.kubernetes.io/name=eks-pod-identity-agent", 1)
	if who := c.Exec("default", "app", "whoami").Must(); !strings.Contains(who, ":assumed-role/example-app/") {
		t.Errorf("the pod acts as %s", who)
	}

	// A destroy needs no successful apply before it.
	tf.Command("apply", "-auto-approve", "-var", "nodes=6").MustFail("UpdateNodegroupConfig", "InvalidParameterException")
	tf.Destroy()
	var left struct {
		VPCs []string `xml:"vpcSet>item>vpcId"`
	}
	s.EC2("DescribeVpcs", url.Values{"Filter.1.Name": {"is-default"}, "Filter.1.Value.1": {"false"}}, &left)
	roles, err := s.IAM().ListRoles(t.Context(), &iam.ListRolesInput{})
	harness.Check(t, err)
	for _, role := range roles.Roles {
		if !strings.HasPrefix(*role.Path, "/aws-service-role/") {
			t.Errorf("destroy left the role %s", *role.Arn)
		}
	}
	if clusters, machines := s.Status().Clusters, s.Machines(); len(left.VPCs)+len(clusters)+len(machines) > 0 {
		t.Errorf("destroy left the VPCs %v, the clusters %v and the machines %v", left.VPCs, clusters, machines)
	}
}
