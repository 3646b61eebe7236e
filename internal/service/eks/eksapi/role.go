package eksapi

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// PassRole checks that a field names a role of the caller's account, and that the caller may hand it to a service.
func PassRole(c *api.Call, field, roleARN, service string) error {
	role, err := arn.Parse(roleARN)
	if err != nil || role.Partition != c.Scope.Partition || role.Service != "iam" || !strings.HasPrefix(role.Resource, "role/") {
		return InvalidParameter.Errorf("The %s parameter %.200q is not the ARN of an IAM role.", field, roleARN)
	}
	if role.AccountID != c.Scope.Account {
		return api.Denied("Cross-account pass role is not allowed.",
			"The role given as "+field+" belongs to another account, and no policy can allow that. Use a role of account "+c.Scope.Account+".")
	}
	return c.Authorize("iam:PassRole", roleARN, api.NewKey("iam:PassedToService", service))
}
