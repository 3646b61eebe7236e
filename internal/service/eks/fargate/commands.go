package fargate

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// drainPause is how long disruption budgets can hold the pods of a profile that is being deleted.
	drainPause = 5 * time.Minute
	// shortestDrain leaves time to try the evictions, whatever the clock's timing.
	shortestDrain = 3 * time.Second
)

// reference names a profile in a request.
type reference struct {
	ClusterName        string `wire:",required"`
	FargateProfileName string `wire:",required"`
}

func (r reference) arn(scope api.Scope, id string) string {
	return scope.ARN("eks", "fargateprofile/"+r.ClusterName+"/"+r.FargateProfileName+"/"+id)
}

// open authorizes an action on a profile before it tells whether that exists.
func open(c *api.Call, action string, in reference) (cl cluster.Cluster, p profile, err error) {
	cl, missing := cluster.Find(c, in.ClusterName)
	if missing == nil {
		p, missing = profiles.One(c.Tx, "WHERE cluster_id = $1 AND name = $2", cl.ID, in.FargateProfileName)
	}
	if errors.Is(missing, store.ErrNotFound) {
		missing = eksapi.ResourceNotFound.Errorf("No Fargate Profile found with name: %s.", in.FargateProfileName).
			With("clusterName", cl.Name).With("fargateProfileName", in.FargateProfileName)
	}
	if _, err := refusalOf(missing); err != nil {
		return cl, p, err
	}
	if missing != nil {
		p.ARN = in.arn(c.Scope, "*")
	}
	if err := eksapi.Authorize(c, action, p.ARN); err != nil {
		return cl, p, err
	}
	return cl, p, missing
}

type (
	output      struct{ FargateProfile description }
	description struct {
		FargateProfileName, FargateProfileARN, ClusterName string
		CreatedAt                                          time.Time
		PodExecutionRoleARN                                string
		Subnets                                            []string
		Selectors                                          []selector
		Status                                             status
		Tags                                               map[string]string `wire:",always"`
		Health                                             health
	}
	health struct {
		Issues []issue `wire:",always"`
	}
	issue struct {
		Code, Message string
		ResourceIDs   []string
	}
)

func (o *output) changing() bool { return o.FargateProfile.Status != active }

func (s *Service) describeProfile(c *api.Call, in reference) (output, error) {
	cl, p, err := open(c, "eks:DescribeFargateProfile", in)
	if err != nil {
		return output{}, err
	}
	return s.describe(c.Tx, cl, p)
}

func (s *Service) describe(tx *store.Tx, cl cluster.Cluster, p profile) (output, error) {
	d := description{
		FargateProfileName: p.Name, FargateProfileARN: p.ARN, ClusterName: cl.Name, CreatedAt: p.CreatedAt,
		PodExecutionRoleARN: p.RoleARN, Subnets: p.SubnetIDs, Selectors: p.Selectors, Status: p.Status,
	}
	refusal, err := refusalOf(s.checkRole(tx, cl, p))
	if err != nil {
		return output{}, err
	}
	if refusal != "" {
		d.Health.Issues = []issue{{"AccessDenied", refusal, []string{p.RoleARN}}}
	}
	d.Tags, err = eksapi.Tags(tx, p.ARN)
	return output{d}, err
}

type (
	listInput struct {
		ClusterName string `wire:",required"`
		eksapi.Paging
	}
	listOutput struct {
		FargateProfileNames []string `wire:",always"`
		NextToken           string
	}
)

func listProfiles(c *api.Call, in listInput) (out listOutput, err error) {
	cl, err := cluster.Open(c, "eks:ListFargateProfiles", in.ClusterName)
	if err != nil {
		return out, err
	}
	names, err := store.Values[string](c.Tx, "SELECT name FROM eks_fargate_profiles WHERE cluster_id = $1 ORDER BY name", cl.ID)
	if err != nil {
		return out, err
	}
	out.FargateProfileNames, out.NextToken, err = eksapi.PageOfNames(c, "ListFargateProfiles/"+cl.ID, in.Paging, names)
	return out, err
}

func (s *Service) deleteProfile(c *api.Call, in reference) (output, error) {
	cl, p, err := open(c, "eks:DeleteFargateProfile", in)
	if err != nil {
		return output{}, err
	}
	if p.Status == deleting {
		return s.describe(c.Tx, cl, p)
	}
	all, err := profilesOf(c.Tx, cl.ID)
	if err != nil {
		return output{}, err
	}
	if err := checkNoneDeleting(all, cl, "delete", p.Name); err != nil {
		return output{}, err
	}
	p.Status, p.DrainDeadline = deleting, c.Now.Add(max(s.Clock.Pause(drainPause), shortestDrain))
	if err := profiles.Update(c.Tx, p); err != nil {
		return output{}, err
	}
	c.Tx.Notify(changed, cl.ID)
	return s.describe(c.Tx, cl, p)
}
