package ec2

import (
	"cmp"
	"crypto/sha256"
	"net"
)

// Metadata is the instance's MetadataOptions, with what its template leaves out taken
// from the defaults of an image that requires IMDSv2.
func (i Instance) Metadata() MetadataOptions {
	return MetadataOptions{
		HTTPEndpoint: cmp.Or(i.HTTPEndpoint, "enabled"), HTTPTokens: cmp.Or(i.HTTPTokens, "required"),
		HTTPPutResponseHopLimit: cmp.Or(i.HTTPPutResponseHopLimit, 2),
		HTTPProtocolIPv6:        cmp.Or(i.HTTPProtocolIPv6, "disabled"), InstanceMetadataTags: cmp.Or(i.InstanceMetadataTags, "disabled"),
	}
}

type metadataView struct {
	MetadataOptions
	State string
}

// MAC is the address by which EC2 and the metadata service know a network interface.
func MAC(interfaceID string) string {
	sum := sha256.Sum256([]byte(interfaceID))
	return net.HardwareAddr(append([]byte{0x02}, sum[:5]...)).String()
}
