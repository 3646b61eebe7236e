package ec2

import (
	"net/http"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// The codes that other services tell apart.
var (
	SubnetNotFound            = code("InvalidSubnetID.NotFound")
	GroupNotFound             = code("InvalidGroup.NotFound")
	TemplateNotFound          = code("InvalidLaunchTemplateId.NotFound")
	DependencyViolation       = code("DependencyViolation")
	InsufficientFreeAddresses = code("InsufficientFreeAddressesInSubnet")
)

var (
	invalidValue       = code("InvalidParameterValue")
	invalidCombination = code("InvalidParameterCombination")
	missingParameter   = code("MissingParameter")
	alreadyAssociated  = code("Resource.AlreadyAssociated")
	dryRunOperation    = api.Code{Name: "DryRunOperation", Status: http.StatusPreconditionFailed}
)

// code makes an error code. EC2's schemas have none.
func code(name string) api.Code { return api.Code{Name: name, Status: http.StatusBadRequest} }
