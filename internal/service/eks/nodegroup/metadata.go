package nodegroup

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

// defaultMetadata is what EKS chooses for a group without a launch template.
// On Amazon Linux 2023, the hop limit keeps pods from the node's role.
func defaultMetadata(amiType string) ec2.MetadataOptions {
	if strings.HasPrefix(amiType, "AL2023_") {
		return ec2.MetadataOptions{HTTPTokens: "required", HTTPPutResponseHopLimit: 1}
	}
	return ec2.MetadataOptions{HTTPTokens: "optional", HTTPPutResponseHopLimit: 2}
}
