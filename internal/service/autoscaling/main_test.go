package autoscaling_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rig is a server with Auto Scaling, a VPC and a launch template.
type rig struct {
	*ec2test.Server
	t        *testing.T
	scaling  *autoscaling.Service
	ec2, api ec2test.Client
	vpc      string
	template ec2.Template
}

func start(t *testing.T) rig {
	s := ec2test.New(t, autoscaling.Schema)
	r := rig{Server: s, t: t, scaling: autoscaling.New(autoscaling.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Calls: s.Calls, EC2: s.EC2, IAM: s.IAM})}
	s.Serve(t, r.scaling.API())
	gatewaytest.Go(t, r.scaling.Run)
	r.ec2 = ec2test.NewClient(t, s.Root(t))
	r.api = r.ec2.For("autoscaling", awsclient.AutoScalingVersion)
	r.vpc, r.template = r.ec2.VPC("10.0.0.0/16"), s.Template(t, "nodes", ec2.TemplateData{})
	return r
}

func (r rig) twoZones() []string {
	return []string{r.ec2.Subnet(r.vpc, "10.0.1.0/24", "a"), r.ec2.Subnet(r.vpc, "10.0.2.0/24", "b")}
}

func (r rig) spec(name string, least, desired int, subnets ...string) autoscaling.Spec {
	return autoscaling.Spec{
		Name: name, Owner: "owner-" + name, TemplateID: r.template.ID, TemplateName: r.template.Name, TemplateVersion: 1,
		InstanceTypes: []string{"t3.small", "t3.large"}, SubnetIDs: subnets, Min: least, Max: 4, Desired: desired, Tags: map[string]string{"team": name},
	}
}

func (r rig) create(spec autoscaling.Spec) (id string) {
	r.t.Helper()
	r.Do(r.t, func(c *api.Call) error {
		g, err := r.scaling.CreateManaged(c, spec)
		id = g.ID
		return err
	})
	return id
}

// await waits for the members' states, oldest first, and then for the code of any failure.
func (r rig) await(id, want string) (g autoscaling.Group) {
	r.t.Helper()
	ec2test.Await(r.t, want, func() string {
		var err error
		g, err = store.Load(r.t.Context(), r.DB, func(tx *store.Tx) (autoscaling.Group, error) { return r.scaling.Group(tx, id) })
		if errors.Is(err, store.ErrNotFound) {
			return "gone"
		}
		if err != nil {
			r.t.Fatal(err)
		}
		var words []string
		for _, m := range g.Instances {
			words = append(words, string(m.LifecycleState))
		}
		if g.LastFailure != nil {
			words = append(words, g.LastFailure.Code)
		}
		return strings.Join(words, " ")
	})
	return g
}

func (r rig) expectActivities(params []string, pairs ...string) {
	r.t.Helper()
	r.api.Call("DescribeScalingActivities", params...).Expect("DescribeScalingActivitiesResult/Activities", pairs...)
}
