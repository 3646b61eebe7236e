package api

import (
	"fmt"
	"slices"
	"strings"
)

// Partition is the only partition that Slipway serves.
const Partition = "aws"

// Scope is where a resource lives. It is stored as one TEXT column.
type Scope struct {
	Partition string
	Account   string
	Region    string // empty for IAM
}

// NewScope is an account's scope in a Region.
func NewScope(account, region string) Scope { return Scope{Partition, account, region} }

// Global is the same account's scope for services that have no Region.
func (s Scope) Global() Scope { return Scope{s.Partition, s.Account, ""} }

// ARN names a resource of this scope, such as ARN("eks", "cluster/demo").
func (s Scope) ARN(service, resource string) string {
	return "arn:" + s.Partition + ":" + service + ":" + s.Region + ":" + s.Account + ":" + resource
}

func (s Scope) String() string { return s.Partition + ":" + s.Account + ":" + s.Region }

// MarshalText writes partition:account:region.
func (s Scope) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads partition:account:region.
func (s *Scope) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), ":")
	if len(parts) != 3 {
		return fmt.Errorf("%q is not a scope", text)
	}
	*s = Scope{parts[0], parts[1], parts[2]}
	return nil
}

var regions = strings.Fields(`
	af-south-1 ap-east-1 ap-east-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2
	ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 ap-southeast-6 ap-southeast-7
	ca-central-1 ca-west-1 eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 eu-west-1 eu-west-2
	eu-west-3 il-central-1 me-central-1 me-south-1 mx-central-1 sa-east-1 us-east-1 us-east-2 us-west-1 us-west-2`)

// Regions lists the partition's Regions by name.
func Regions() []string { return slices.Clone(regions) }

// IsRegion reports whether the partition has this Region.
func IsRegion(name string) bool { return slices.Contains(regions, name) }
