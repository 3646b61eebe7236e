package journal

import (
	"cmp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
)

// Resource is something that a call concerned.
type Resource struct {
	Account string `json:"accountId,omitempty"`
	Type    string `json:"type"` // CloudFormation's name for it
	ARN     string `json:"ARN"`
	Name    string `json:"-"`
}

var (
	serviceTitles = map[string]string{
		"autoscaling": "AutoScaling", "cloudformation": "CloudFormation", "cloudtrail": "CloudTrail", "cloudwatch": "CloudWatch",
		"elasticloadbalancing": "ElasticLoadBalancingV2", "events": "Events", "guardduty": "GuardDuty", "logs": "Logs",
	}
	// kindTitles has the kinds that an ARN leaves out, and those whose capitals it does not give away.
	kindTitles = map[string]string{
		"s3:": "Bucket", "sqs:": "Queue", "ec2:vpc": "VPC", "ec2:vpc-endpoint": "VPCEndpoint", "ec2:natgateway": "NatGateway",
		"eks:fargateprofile": "FargateProfile", "eks:podidentityassociation": "PodIdentityAssociation", "iam:oidc-provider": "OIDCProvider",
		"elasticloadbalancing:loadbalancer": "LoadBalancer", "elasticloadbalancing:targetgroup": "TargetGroup",
	}
)

// Concerned describes the resources on which the call asked for permission.
func (r *Record) Concerned() []Resource {
	var resources []Resource
	for _, text := range r.Resources {
		if parsed, err := arn.Parse(text); err == nil {
			resources = append(resources, describeResource(parsed))
		}
	}
	return resources
}

func describeResource(a arn.ARN) Resource {
	kind, name := "", a.Resource
	if i := strings.IndexAny(name, "/:"); i >= 0 && a.Service != "s3" {
		kind, name = name[:i], name[i+1:]
	}
	switch parts := strings.Split(name, "/"); {
	case a.Service == "iam" && kind != "oidc-provider":
		name = lastSegment(name)
	case a.Service == "eks" && len(parts) == 3: // the cluster, the name and an id
		name = parts[1]
	}
	title := cmp.Or(kindTitles[a.Service+":"+kind], capitalize(kind))
	return Resource{Account: a.AccountID, ARN: a.String(), Name: name, Type: "AWS::" + cmp.Or(serviceTitles[a.Service], strings.ToUpper(a.Service)) + "::" + title}
}

// capitalize turns launch-template into LaunchTemplate.
func capitalize(kind string) string {
	var title strings.Builder
	for word := range strings.FieldsFuncSeq(kind, func(r rune) bool { return r == '-' }) {
		title.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return title.String()
}

func nameKey(name string) string { return "\nname " + name + "\n" }

func typeKey(kind string) string { return "\ntype " + kind + "\n" }
