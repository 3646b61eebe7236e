package ec2

import (
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

var (
	everywhere = netip.MustParsePrefix("0.0.0.0/0")

	unusableBlocks = mapped([]string{"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4"}, netip.MustParsePrefix)
)

// parseIPv4 reads a CIDR block and, as AWS does, clears its host bits.
func parseIPv4(parameter, text string) (netip.Prefix, error) {
	block, err := netip.ParsePrefix(text)
	if err != nil || !block.Addr().Is4() {
		return block, invalidValue.Errorf("Value (%.100s) for parameter %s is invalid. This is not a valid IPv4 CIDR block.", text, parameter)
	}
	return block.Masked(), nil
}

func parseIPv6(parameter, text string) (netip.Prefix, error) {
	block, err := netip.ParsePrefix(text)
	if err != nil || !block.Addr().Is6() {
		return block, invalidValue.Errorf("Value (%.100s) for parameter %s is invalid. This is not a valid IPv6 CIDR block.", text, parameter)
	}
	return block.Masked(), nil
}

// parseNetwork reads the block of a VPC or a subnet.
func parseNetwork(text string, outOfRange api.Code) (netip.Prefix, error) {
	block, err := parseIPv4("cidrBlock", text)
	if err != nil {
		return block, err
	}
	if block.Bits() < 16 || block.Bits() > 28 {
		return block, outOfRange.Errorf("The CIDR '%s' is invalid: its netmask must be from /16 to /28.", text)
	}
	for _, unusable := range unusableBlocks {
		if block.Overlaps(unusable) {
			return block, outOfRange.Errorf("The CIDR '%s' is invalid: %s is reserved.", text, unusable)
		}
	}
	return block, nil
}

func within(inner, outer netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}
