package iam

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	linkedPath   = "/aws-service-role/"
	linkedPrefix = "AWSServiceRoleFor"
	linkedTrust  = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":%q},"Action":"sts:AssumeRole"}]}`
)

// linkedService is a service that has a service-linked role.
type linkedService struct {
	role     string // the role's name after linkedPrefix
	policy   string
	suffixes bool // whether it allows more roles, with custom suffixes
}

var linkedServices = map[string]linkedService{
	"autoscaling.amazonaws.com":          {"AutoScaling", "AutoScalingServiceRolePolicy", true},
	"ec2fleet.amazonaws.com":             {"EC2Fleet", "AWSEC2FleetServiceRolePolicy", false},
	"eks.amazonaws.com":                  {"AmazonEKS", "AmazonEKSServiceRolePolicy", false},
	"eks-connector.amazonaws.com":        {"AmazonEKSConnector", "AmazonEKSConnectorServiceRolePolicy", false},
	"eks-fargate.amazonaws.com":          {"AmazonEKSForFargate", "AmazonEKSForFargateServiceRolePolicy", false},
	"eks-nodegroup.amazonaws.com":        {"AmazonEKSNodegroup", "AWSServiceRoleForAmazonEKSNodegroup", false},
	"elasticloadbalancing.amazonaws.com": {"ElasticLoadBalancing", "AWSElasticLoadBalancingServiceRolePolicy", false},
	"guardduty.amazonaws.com":            {"AmazonGuardDuty", "AmazonGuardDutyServiceRolePolicy", false},
	"spot.amazonaws.com":                 {"EC2Spot", "AWSEC2SpotServiceRolePolicy", false},
	"spotfleet.amazonaws.com":            {"EC2SpotFleet", "AWSEC2SpotFleetServiceRolePolicy", false},
}

// EnsureServiceLinkedRole returns a service's role in the call's account. If there is none,
// it creates it as the caller, who then needs iam:CreateServiceLinkedRole.
func (s *Service) EnsureServiceLinkedRole(c *api.Call, service string) (Entity, error) {
	e, err := entityByARN(c.Tx, roleKind.arn(c.Scope.Account, linkedPath+service+"/", linkedPrefix+linkedServices[service].role), roleKind)
	if errors.Is(err, store.ErrNotFound) {
		e, _, err = s.createLinked(c, createLinkedInput{AWSServiceName: service})
	}
	return e.public(), err
}

type createLinkedInput struct {
	AWSServiceName            string `wire:",required"`
	CustomSuffix, Description string
}

func (s *Service) createServiceLinkedRole(c *api.Call, in createLinkedInput) (roleOutput, error) {
	e, r, err := s.createLinked(c, in)
	if err != nil {
		return roleOutput{}, err
	}
	return r.describeNew(c.Tx, e)
}

func (in createLinkedInput) roleName() (string, error) {
	err := cmp.Or(longName.Check("aWSServiceName", in.AWSServiceName), shortName.CheckIfSet("customSuffix", in.CustomSuffix),
		descriptionRule.Check("description", in.Description))
	switch service, known := linkedServices[in.AWSServiceName]; {
	case err != nil:
		return "", err
	case !known:
		return "", api.NotBuilt("a service-linked role for %s. It has them for %s", in.AWSServiceName, strings.Join(slices.Sorted(maps.Keys(linkedServices)), ", "))
	case in.CustomSuffix == "":
		return linkedPrefix + service.role, nil
	case !service.suffixes:
		return "", invalidInput.Errorf("Custom suffix is not allowed for %s", in.AWSServiceName)
	default:
		return linkedPrefix + service.role + "_" + in.CustomSuffix, nil
	}
}

func (s *Service) createLinked(c *api.Call, in createLinkedInput) (e entity, r role, err error) {
	name, err := in.roleName()
	if err != nil {
		return e, r, err
	}
	if e, err = newEntity(c, roleKind, linkedPath+in.AWSServiceName+"/", name); err != nil {
		return e, r, err
	}
	if err := c.Authorize("iam:CreateServiceLinkedRole", e.ARN, api.NewKey("iam:AWSServiceName", in.AWSServiceName)); err != nil {
		return e, r, err
	}
	if err = insert(c.Tx, e); alreadyExists.Is(err) {
		err = invalidInput.Errorf("Service role name %s has been taken in this account, please try a different suffix.", name)
	}
	if err != nil {
		return e, r, err
	}
	r = role{
		EntityID: e.ID, TrustPolicy: fmt.Sprintf(linkedTrust, in.AWSServiceName), Description: in.Description,
		MaxSession: defaultMaxSession, LinkedService: in.AWSServiceName,
	}
	if err := roles.Insert(c.Tx, r); err != nil {
		return e, r, err
	}
	policyARN := policyKind.arn(awsAccount, linkedPath, linkedServices[in.AWSServiceName].policy)
	return e, r, attachments.Insert(c.Tx, attachment{e.ID, grants, policyARN, e.Account})
}
