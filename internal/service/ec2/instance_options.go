package ec2

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// Options is the settings that a template hands to its instances unchanged. Each embedded struct
// is one member on the wire, and its fields are columns, so their names must differ throughout.
type Options struct {
	DisableAPITermination *bool `db:"disable_termination"`
	MetadataOptions       `wire:"MetadataOptions,omitzero"`
	MarketOptions         `wire:"InstanceMarketOptions,omitzero"`
	NameOptions           `wire:"PrivateDnsNameOptions,omitzero"`
	Placement             `wire:"Placement,omitzero"`

	// The rest have no meaning off AWS.
	EBSOptimized     *bool  `db:"ebs_optimized"`
	DisableAPIStop   *bool  `db:"disable_stop"`
	ShutdownBehavior string `db:"shutdown_behavior" wire:"InstanceInitiatedShutdownBehavior"`
	Monitoring       `wire:"Monitoring,omitzero"`
	Credits          `wire:"CreditSpecification,omitzero"`
	Enclave          `wire:"EnclaveOptions,omitzero"`
	Hibernation      `wire:"HibernationOptions,omitzero"`
	Maintenance      `wire:"MaintenanceOptions,omitzero"`
	Reservation      `wire:"CapacityReservationSpecification,omitzero"`
}

// MetadataOptions governs an instance's metadata service.
type MetadataOptions struct {
	HTTPEndpoint            string `db:"metadata_endpoint"`
	HTTPTokens              string `db:"metadata_tokens"`
	HTTPPutResponseHopLimit int    `db:"metadata_hop_limit" wire:",omitzero"`
	HTTPProtocolIPv6        string `db:"metadata_ipv6"`
	InstanceMetadataTags    string `db:"metadata_tags"`
}

// MarketOptions asks for a Spot instance.
type MarketOptions struct {
	MarketType  string `db:"market_type"`
	SpotOptions `wire:"SpotOptions,omitzero"`
}

// SpotOptions is the terms of a Spot instance.
type SpotOptions struct {
	MaxPrice                     string `db:"spot_price"`
	SpotInstanceType             string `db:"spot_request_type"`
	InstanceInterruptionBehavior string `db:"spot_interruption"`
}

// NameOptions says how an instance is named.
type NameOptions struct {
	HostnameType                    string `db:"hostname_type"`
	EnableResourceNameDNSARecord    *bool  `db:"name_a_record"`
	EnableResourceNameDNSAAAARecord *bool  `db:"name_aaaa_record"`
}

// Placement says where an instance runs. A group's subnets override the zone.
type Placement struct {
	AvailabilityZone string `db:"placement_zone"`
	Tenancy          string `db:"tenancy"`
}

// Monitoring asks for detailed metrics.
type Monitoring struct {
	DetailedMonitoring *bool `db:"monitoring" wire:"Enabled"`
}

// Credits is the CPU credit option of a burstable instance.
type Credits struct {
	CPUCredits string `db:"cpu_credits"`
}

// Enclave asks for Nitro Enclaves.
type Enclave struct {
	EnclaveEnabled *bool `db:"enclave" wire:"Enabled"`
}

// Hibernation prepares an instance to hibernate.
type Hibernation struct {
	HibernationConfigured *bool `db:"hibernation" wire:"Configured"`
}

// Maintenance says what AWS does when an instance's hardware fails.
type Maintenance struct {
	AutoRecovery string `db:"auto_recovery"`
}

// Reservation says whether an instance may use reserved capacity.
type Reservation struct {
	CapacityReservationPreference string `db:"reservation_preference"`
}

func isTrue(b *bool) bool { return b != nil && *b }

func (o Options) check() error {
	const mostHops = 64
	for _, choice := range []struct {
		member, value string
		allowed       []string
	}{
		{"HttpEndpoint", o.HTTPEndpoint, []string{"enabled", "disabled"}},
		{"HttpTokens", o.HTTPTokens, []string{"required", "optional"}},
		{"HttpProtocolIpv6", o.HTTPProtocolIPv6, []string{"enabled", "disabled"}},
		{"InstanceMetadataTags", o.InstanceMetadataTags, []string{"enabled", "disabled"}},
		{"CpuCredits", o.CPUCredits, []string{"standard", "unlimited"}},
	} {
		if choice.value != "" && !slices.Contains(choice.allowed, choice.value) {
			return invalidValue.Errorf("Value (%.40s) for parameter %s is invalid. Expecting one of %v.", choice.value, choice.member, choice.allowed)
		}
	}
	switch {
	case o.HTTPPutResponseHopLimit < 0 || o.HTTPPutResponseHopLimit > mostHops:
		return invalidValue.Errorf("HttpPutResponseHopLimit must be from 1 to %d.", mostHops)
	case o.HTTPProtocolIPv6 == "enabled":
		return api.NotBuilt("the metadata service over IPv6 (HttpProtocolIpv6)")
	case o.InstanceMetadataTags == "enabled":
		return api.NotBuilt("tags in the metadata service (InstanceMetadataTags)")
	case o.MarketType != "" && o.MarketType != spotMarket:
		return api.NotBuilt("the MarketType %s", o.MarketType)
	case o.HostnameType != "" && o.HostnameType != hostnameType:
		return api.NotBuilt("the HostnameType %s", o.HostnameType)
	case isTrue(o.EnableResourceNameDNSARecord) || isTrue(o.EnableResourceNameDNSAAAARecord):
		return api.NotBuilt("DNS records for resource names (EnableResourceNameDnsARecord, EnableResourceNameDnsAAAARecord)")
	}
	return nil
}

const spotMarket = "spot"
