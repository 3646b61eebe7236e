package wire

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/smithy-go"
)

// spelledEnums has the values of request enums whose member names, which are
// all that a schema holds, do not give them away.
var spelledEnums = map[string][]string{
	"eks#ClusterVersionStatus":        {"unsupported", "standard-support", "extended-support"},
	"eks#IpFamily":                    {"ipv4", "ipv6"},
	"eks#LogType":                     {"api", "audit", "authenticator", "controllerManager", "scheduler"},
	"eks#ProvisionedControlPlaneTier": {"standard", "tier-xl", "tier-2xl", "tier-4xl", "tier-8xl"},
	"eks#ScoringStrategyType":         {"LeastAllocated", "MostAllocated"},
	"eks#SpreadLevel":                 {"host", "rack"},

	"iam#AttachmentType": {"user", "group", "role"},
	"iam#ContextKeyTypeEnum": {
		"string", "stringList", "numeric", "numericList", "boolean", "booleanList",
		"ip", "ipList", "binary", "binaryList", "date", "dateList",
	},
	"iam#FeatureType":                {"RootCredentialsManagement", "RootSessions", "OrganizationIamResources"},
	"iam#PolicyIdentifierPolicyType": {"inline", "aws-managed", "user-managed", "permission-boundary", "scp", "rcp"},
	"iam#PolicyParameterTypeEnum":    {"string", "stringList"},

	"cloudwatch#ScanBy": {"TimestampDescending", "TimestampAscending"},
	"cloudwatch#StandardUnit": {
		"Seconds", "Microseconds", "Milliseconds", "Bytes", "Kilobytes", "Megabytes", "Gigabytes", "Terabytes",
		"Bits", "Kilobits", "Megabits", "Gigabits", "Terabits", "Percent", "Count", "None",
		"Bytes/Second", "Kilobytes/Second", "Megabytes/Second", "Gigabytes/Second", "Terabytes/Second",
		"Bits/Second", "Kilobits/Second", "Megabits/Second", "Gigabits/Second", "Terabits/Second", "Count/Second",
	},

	"ec2#EventType": {"instanceChange", "fleetRequestChange", "error", "information"},
	"ec2#scope":     {"Availability Zone", "Region"},
	"ec2#CapacityReservationInstancePlatform": {
		"Linux/UNIX", "Red Hat Enterprise Linux", "SUSE Linux",
		"Windows", "Windows with SQL Server", "Windows with SQL Server Enterprise",
		"Windows with SQL Server Standard", "Windows with SQL Server Web", "Linux with SQL Server Standard",
		"Linux with SQL Server Web", "Linux with SQL Server Enterprise", "RHEL with SQL Server Standard",
		"RHEL with SQL Server Enterprise", "RHEL with SQL Server Web", "RHEL with HA",
		"RHEL with HA and SQL Server Standard", "RHEL with HA and SQL Server Enterprise", "Ubuntu Pro",
	},
}

func checkEnum(enum *smithy.Schema, n *node) error {
	id := shapeID(enum)
	service := strings.TrimPrefix(id.Namespace, "com.amazonaws.")
	values, spelled := spelledEnums[service+"#"+id.Name]
	switch {
	case spelled:
		if slices.Contains(values, n.text) {
			return nil
		}
	case service == "sqs" && id.Name == "QueueAttributeName":
		return nil // ReceiveMessage takes other names under this type, and SQS has a code of its own for a wrong one
	case enum.Member(n.text) != nil, len(enum.Members()) == 0:
		return nil
	case service == "eks" || service == "iam":
		values = slices.Sorted(maps.Keys(enum.Members()))
	case resemblesMember(enum, n.text):
		return nil
	default:
		return n.refuse(Invalid, "has the unknown value %q", clip(n.text))
	}
	return n.refuse(Invalid, "must be one of [%s], not %q", strings.Join(values, ", "), clip(n.text))
}

// resemblesMember matches "t3.micro" to t3_micro and "spot" to SPOT.
func resemblesMember(enum *smithy.Schema, value string) bool {
	want := foldEnum(value)
	for name := range enum.Members() {
		if foldEnum(name) == want {
			return true
		}
	}
	return false
}

func foldEnum(s string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-./: ()", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, s)
}
