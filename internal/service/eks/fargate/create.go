package fargate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxNameLength  = 100
	maxSubnets     = 200
	reservedPrefix = "eks-"
)

type createInput struct {
	reference
	PodExecutionRoleARN string `wire:",required"`
	Subnets             []string
	Selectors           []selector
	Tags                map[string]string
	ClientRequestToken  string
}

func (s *Service) createProfile(c *api.Call, in createInput) (output, error) {
	cl, err := cluster.Open(c, "eks:CreateFargateProfile", in.ClusterName, api.RequestTagKeys(in.Tags)...)
	if err != nil {
		return output{}, err
	}
	p, err := eksapi.Create(c, api.ClientToken{Operation: "CreateFargateProfile/" + cl.ID, Token: in.ClientRequestToken, Arguments: in},
		func(id string) (profile, error) { return profiles.Get(c.Tx, id) },
		func() (profile, string, error) {
			p, err := s.create(c, cl, in)
			return p, p.ID, err
		})
	if err != nil {
		return output{}, err
	}
	return s.describe(c.Tx, cl, p)
}

func (s *Service) create(c *api.Call, cl cluster.Cluster, in createInput) (p profile, err error) {
	if err := cmp.Or(in.check(), checkSelectors(c.Tx, in.Selectors), cl.RequireServing()); err != nil {
		return p, err
	}
	if err := checkRoom(c.Tx, cl, in.FargateProfileName); err != nil {
		return p, err
	}
	id := uuid.NewString()
	p = profile{
		ID: id, ClusterID: cl.ID, Name: in.FargateProfileName, ARN: in.arn(c.Scope, id), Account: c.Scope.Account,
		Status: creating, CreatedAt: c.Now, RoleARN: in.PodExecutionRoleARN, Selectors: in.Selectors,
	}
	if err := eksapi.PassRole(c, "podExecutionRoleArn", p.RoleARN, eksapi.ServicePrincipal); err != nil {
		return p, err
	}
	if p.RoleID, err = s.trustingRole(c.Tx, cl, p); err != nil {
		return p, eksapi.Restate(err, "Misconfigured PodExecutionRole Trust Policy; Please add the "+podsPrincipal+" Service Principal. ")
	}
	if p.SubnetIDs, err = s.privateSubnets(c, cl, p, in.Subnets); err != nil {
		return p, err
	}
	if err := s.Access.AdmitFargateRole(c, cl, p.RoleARN); err != nil {
		return p, err
	}
	if err := eksapi.AddResource(c, cl.ID, p.ARN, in.Tags); err != nil {
		return p, err
	}
	c.Tx.Notify(changed, cl.ID)
	return p, profiles.Insert(c.Tx, p)
}

func (in createInput) check() error {
	switch {
	case strings.HasPrefix(in.FargateProfileName, reservedPrefix):
		return eksapi.InvalidParameter.Errorf("The fargateProfileName starts with the reserved prefix: '%s'", reservedPrefix)
	case len(in.Subnets) > maxSubnets:
		return eksapi.InvalidParameter.Errorf("subnets takes at most %d subnets.", maxSubnets)
	}
	return eksapi.CheckName("fargateProfileName", in.FargateProfileName, maxNameLength)
}

func checkSelectors(tx *store.Tx, all []selector) error {
	if len(all) == 0 {
		return eksapi.InvalidParameter.Errorf("A Fargate Profile needs at least one selector in selectors.")
	}
	if err := selectorsQuota.Check(tx, len(all), eksapi.LimitExceeded); err != nil {
		return err
	}
	for _, s := range all {
		if err := cmp.Or(labelsQuota.Check(tx, len(s.Labels), eksapi.LimitExceeded), s.check()); err != nil {
			return err
		}
	}
	return nil
}

func checkRoom(tx *store.Tx, cl cluster.Cluster, name string) error {
	all, err := profilesOf(tx, cl.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(all, func(p profile) bool { return p.Name == name }) {
		return eksapi.ResourceInUse.Errorf("A Fargate Profile already exists with this name in this cluster.").With("clusterName", cl.Name)
	}
	return cmp.Or(checkNoneDeleting(all, cl, "create", name), profilesQuota.Check(tx, len(all)+1, eksapi.LimitExceeded))
}

// checkNoneDeleting holds other changes back during a deletion, as AWS does.
func checkNoneDeleting(all []profile, cl cluster.Cluster, verb, name string) error {
	i := slices.IndexFunc(all, func(p profile) bool { return p.Status == deleting })
	if i < 0 {
		return nil
	}
	return eksapi.ResourceInUse.Errorf("Cannot %s Fargate Profile %s because cluster %s currently has Fargate profile %s in status DELETING",
		verb, name, cl.Name, all[i].Name).With("clusterName", cl.Name)
}

// privateSubnets checks the subnets that a request names. If it names none, they are the cluster's private ones.
func (s *Service) privateSubnets(c *api.Call, cl cluster.Cluster, p profile, named []string) (private []string, err error) {
	ids := named
	if len(named) == 0 {
		ids = cl.SubnetIDs
	}
	subnets, err := s.readSubnets(c, p, ids)
	if err != nil {
		return nil, err
	}
	for _, subnet := range subnets {
		switch public, err := s.EC2.IsPublic(c.Tx, subnet); {
		case err != nil:
			return nil, err
		case subnet.VPCID != cl.VPCID:
			return nil, eksapi.InvalidParameter.Errorf("Subnets specified must belong to the VPC: %s. %s is in %s.", cl.VPCID, subnet.ID, subnet.VPCID)
		case public && len(named) > 0:
			return nil, eksapi.InvalidParameter.Errorf("Subnet %s provided in Fargate Profile is not a private subnet", subnet.ID)
		case !public && !slices.Contains(private, subnet.ID):
			private = append(private, subnet.ID)
		}
	}
	if len(private) == 0 {
		return nil, eksapi.InvalidParameter.Errorf("The cluster has no private subnet. Name one, with no route to an internet gateway, in subnets.")
	}
	return private, nil
}

// readSubnets acts as the service-linked role, which it creates if the account has none.
func (s *Service) readSubnets(c *api.Call, p profile, ids []string) (subnets []ec2.Subnet, err error) {
	role, err := s.IAM.EnsureServiceLinkedRole(c, servicePrincipal)
	if err != nil {
		return nil, err
	}
	session, err := s.Sessions.AssumeForService(c, sts.ServiceRequest{Service: servicePrincipal, RoleARN: role.ARN, SessionName: "EKS", SourceARN: p.ARN})
	if err != nil {
		return nil, eksapi.Restate(err, "The service-linked role cannot be assumed. ")
	}
	err = c.As(session.Principal, func(c *api.Call) (err error) {
		subnets, err = s.EC2.ReadSubnets(c, ids)
		return err
	})
	if err != nil {
		return nil, eksapi.Restate(err, "")
	}
	return subnets, s.Sessions.EndSession(c.Tx, session.AccessKeyID)
}
