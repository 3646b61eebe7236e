package ec2

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

func noKeyPair(name string) error {
	return code("InvalidKeyPair.NotFound").Errorf("The key pair '%.255s' does not exist. Slipway's workers run no SSH server, so it keeps no key pairs.", name)
}

type describeKeyPairsInput struct {
	selection
	KeyNames, KeyPairIDs []string
	IncludePublicKey     bool
}

type describeKeyPairsOutput struct {
	KeyPairs []struct{} `wire:",always"`
}

// describeKeyPairs finds none, since none can be made.
func describeKeyPairs(c *api.Call, in describeKeyPairsInput) (out describeKeyPairsOutput, err error) {
	if err := in.permitListing(c, "DescribeKeyPairs"); err != nil {
		return out, err
	}
	if named := slices.Concat(in.KeyNames, in.KeyPairIDs); len(named) > 0 {
		return out, noKeyPair(named[0])
	}
	return out, nil
}
