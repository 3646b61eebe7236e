//go:build modules

package modules

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

// leftovers has, for each listing of the AWS CLI, the query that picks what a destroy should have removed.
// A VPC cannot go before what is in it. Service-linked roles and keys that await deletion stay on AWS too.
var leftovers = map[string]string{
	"eks list-clusters":                        "clusters",
	"ec2 describe-vpcs":                        "Vpcs[?!IsDefault].VpcId",
	"ec2 describe-internet-gateways":           "InternetGateways[?!Attachments].InternetGatewayId",
	"ec2 describe-addresses":                   "Addresses[].AllocationId",
	"ec2 describe-launch-templates":            "LaunchTemplates[].LaunchTemplateName",
	"ec2 describe-instances":                   "Reservations[].Instances[?State.Name!='terminated'].InstanceId[]",
	"autoscaling describe-auto-scaling-groups": "AutoScalingGroups[].AutoScalingGroupName",
	"iam list-roles":                           "Roles[?!starts_with(Path, '/aws-service-role/')].Arn",
	"iam list-policies --scope Local":          "Policies[].Arn",
	"iam list-instance-profiles":               "InstanceProfiles[].Arn",
	"iam list-open-id-connect-providers":       "OpenIDConnectProviderList[].Arn",
	"kms list-aliases":                         "Aliases[?!starts_with(AliasName, 'alias/aws/')].AliasName",
	"logs describe-log-groups":                 "logGroups[].logGroupName",
}

func requireNothingLeft(t *testing.T, s *harness.Server, region string) {
	t.Helper()
	list := func(command, query string) []string {
		return strings.Fields(s.AWS(append(strings.Fields(command), "--region", region, "--output", "text", "--query", query)...))
	}
	for command, query := range leftovers {
		if left := list(command, query); len(left) > 0 {
			t.Errorf("`aws %s` still lists %v", command, left)
		}
	}
	for _, key := range list("kms list-keys", "Keys[].KeyId") {
		if state := list("kms describe-key --key-id "+key, "KeyMetadata.KeyState"); state[0] != "PendingDeletion" {
			t.Errorf("the key %s is %s", key, state[0])
		}
	}
	if machines := s.Machines(); len(machines) > 0 {
		t.Errorf("machines are left: %+v", machines)
	}
}
