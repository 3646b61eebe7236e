package ec2

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// kind is one type of resource.
type kind struct {
	name      string // in ARNs and tag specifications
	prefix    string // of its ids
	table     string
	inVPC     bool // whether the table has a vpc_id
	notFound  api.Code
	malformed string // the code for an id without the prefix, if AWS has one
}

var (
	vpcKind = kind{name: "vpc", prefix: "vpc-", table: "ec2_vpcs",
		notFound: code("InvalidVpcID.NotFound")}
	subnetKind = kind{name: "subnet", prefix: "subnet-", table: "ec2_subnets", inVPC: true,
		notFound: SubnetNotFound}
	groupKind = kind{name: "security-group", prefix: "sg-", table: "ec2_security_groups", inVPC: true,
		notFound: GroupNotFound, malformed: "InvalidGroupId.Malformed"}
	ruleKind = kind{name: "security-group-rule", prefix: "sgr-", table: "ec2_rules",
		notFound: code("InvalidSecurityGroupRuleId.NotFound"), malformed: "InvalidSecurityGroupRuleId.Malformed"}
	gatewayKind = kind{name: "internet-gateway", prefix: "igw-", table: "ec2_internet_gateways",
		notFound: code("InvalidInternetGatewayID.NotFound"), malformed: "InvalidInternetGatewayId.Malformed"}
	routeTableKind = kind{name: "route-table", prefix: "rtb-", table: "ec2_route_tables", inVPC: true,
		notFound: code("InvalidRouteTableID.NotFound"), malformed: "InvalidRouteTableId.Malformed"}
	associationKind = kind{name: "association", prefix: "rtbassoc-", table: "ec2_route_table_associations",
		notFound: code("InvalidAssociationID.NotFound")}
	interfaceKind = kind{name: "network-interface", prefix: "eni-", table: "ec2_interfaces", inVPC: true,
		notFound: code("InvalidNetworkInterfaceID.NotFound"), malformed: "InvalidNetworkInterfaceId.Malformed"}
	aclKind = kind{name: "network-acl", prefix: "acl-", table: "ec2_acls", inVPC: true,
		notFound: code("InvalidNetworkAclID.NotFound"), malformed: "InvalidNetworkAclId.Malformed"}
	aclAssociationKind = kind{name: "association", prefix: "aclassoc-", table: "ec2_acl_associations",
		notFound: code("InvalidAssociationID.NotFound")}
	elasticIPKind = kind{name: "elastic-ip", prefix: "eipalloc-", table: "ec2_elastic_ips",
		notFound: code("InvalidAllocationID.NotFound")}
	natKind = kind{name: "natgateway", prefix: "nat-", table: "ec2_nat_gateways", inVPC: true,
		notFound: code("NatGatewayNotFound"), malformed: "NatGatewayMalformed"}
	endpointKind = kind{name: "vpc-endpoint", prefix: "vpce-", table: "ec2_endpoints", inVPC: true,
		notFound: code("InvalidVpcEndpointId.NotFound"), malformed: "InvalidVpcEndpointId.Malformed"}
	prefixListKind = kind{name: "prefix-list", prefix: "pl-",
		notFound: code("InvalidPrefixListId.NotFound"), malformed: "InvalidPrefixListId.Malformed"}
	templateKind = kind{name: "launch-template", prefix: "lt-", table: "ec2_templates",
		notFound: TemplateNotFound, malformed: "InvalidLaunchTemplateId.Malformed"}
	instanceKind = kind{name: "instance", prefix: "i-", table: "ec2_instances",
		notFound: code("InvalidInstanceID.NotFound"), malformed: "InvalidInstanceID.Malformed"}
	volumeKind = kind{name: "volume", prefix: "vol-", table: "ec2_volumes",
		notFound: code("InvalidVolume.NotFound"), malformed: "InvalidVolumeID.Malformed"}
	fleetKind = kind{name: "fleet", prefix: "fleet-", table: "ec2_fleets",
		notFound: code("InvalidFleetId.NotFound"), malformed: "InvalidFleetId.Malformed"}
	spotRequestKind = kind{name: "spot-instances-request", prefix: "sir-",
		notFound: code("InvalidSpotInstanceRequestID.NotFound"), malformed: "InvalidSpotInstanceRequestID.Malformed"}
	imageKind = kind{name: "image", prefix: "ami-",
		notFound: code("InvalidAMIID.NotFound"), malformed: "InvalidAMIID.Malformed"}

	taggableKinds = []kind{vpcKind, subnetKind, groupKind, ruleKind, gatewayKind, routeTableKind, interfaceKind,
		aclKind, elasticIPKind, natKind, endpointKind, templateKind, volumeKind, fleetKind, instanceKind}
)

// taggableKind tells a resource's kind from its id.
func taggableKind(id string) (kind, bool) {
	for _, k := range taggableKinds {
		if strings.HasPrefix(id, k.prefix) {
			return k, true
		}
	}
	return kind{}, false
}

const idDigits = 17

func (k kind) newID() string { return k.prefix + "0" + api.RandomHex(idDigits-1) }

// companionID names something that lives and dies with one resource, and so needs no row.
func companionID(prefix, id string) string { return prefix + id[len(id)-idDigits:] }

// derivedID names something of AWS's own, the same on every installation.
func derivedID(prefix string, parts ...string) string {
	return fmt.Sprintf("%s%x", prefix, sha256.Sum256([]byte(strings.Join(parts, "/"))))[:len(prefix)+idDigits]
}

func (k kind) arn(scope api.Scope, id string) string { return scope.ARN("ec2", k.name+"/"+id) }

// missing is the refusal of an id that names nothing in the caller's scope.
func (k kind) missing(id string) error {
	if k.malformed != "" && !strings.HasPrefix(id, k.prefix) {
		return code(k.malformed).Errorf("Invalid id: %.100q (expecting \"%s...\")", id, k.prefix)
	}
	return k.absent(id)
}

func (k kind) absent(id string) error {
	return k.notFound.Errorf("The %s ID '%.100s' does not exist", strings.ReplaceAll(k.name, "-", " "), id)
}

// mustExist refuses an id that names nothing in the caller's scope.
func (k kind) mustExist(c *api.Call, id string) error {
	_, err := store.Value[string](c.Tx, "SELECT id FROM "+k.table+" WHERE scope = $1 AND id = $2", c.Scope, id)
	if errors.Is(err, store.ErrNotFound) {
		return k.missing(id)
	}
	return err
}

// resources is the table of one kind.
type resources[T any] struct {
	*store.Table[T]
	kind kind
}

func newResources[T any](k kind) resources[T] {
	return resources[T]{store.NewTable[T](k.table, "id"), k}
}

// lookUp returns a resource of the caller's scope, or store.ErrNotFound.
func (r resources[T]) lookUp(c *api.Call, id string) (T, error) {
	return r.One(c.Tx, "WHERE scope = $1 AND id = $2", c.Scope, id)
}

// find returns a resource of the caller's scope, or AWS's refusal.
func (r resources[T]) find(c *api.Call, id string) (T, error) {
	row, err := r.lookUp(c, id)
	if errors.Is(err, store.ErrNotFound) {
		return row, r.kind.missing(id)
	}
	return row, err
}

// read is a Describe call by ids that another service makes for the caller.
func (r resources[T]) read(c *api.Call, action string, ids []string) ([]T, error) {
	if err := (request{}).permitListing(c, action); err != nil {
		return nil, err
	}
	rows := make([]T, len(ids))
	for i, id := range ids {
		row, err := r.lookUp(c, id)
		if errors.Is(err, store.ErrNotFound) {
			return nil, r.kind.absent(id)
		}
		if err != nil {
			return nil, err
		}
		rows[i] = row
	}
	return rows, nil
}

func (r resources[T]) inScope(c *api.Call) ([]T, error) {
	return r.All(c.Tx, "WHERE scope = $1 ORDER BY id", c.Scope)
}

// add stores a new resource with its tags.
func (r resources[T]) add(c *api.Call, id string, row T, tags tagSet) error {
	if err := r.Insert(c.Tx, row); err != nil {
		return err
	}
	return putTags(c, id, tags)
}

// remove deletes the resources that a WHERE clause selects, with their tags.
func (r resources[T]) remove(tx *store.Tx, where string, args ...any) error {
	if err := tagRows.DeleteAll(tx, "WHERE resource_id IN (SELECT id FROM "+r.kind.table+" "+where+")", args...); err != nil {
		return err
	}
	return r.DeleteAll(tx, where, args...)
}

// mustBeUnused refuses to delete a resource while a query finds users of it.
func (k kind) mustBeUnused(tx *store.Tx, id, usersQuery string) error {
	users, err := store.Values[string](tx, usersQuery, id)
	if err != nil {
		return err
	}
	return k.inUse(id, users)
}

// inUse is the refusal that names a resource's users, or nil if it has none.
func (k kind) inUse(id string, users []string) error {
	const named = 5
	if len(users) == 0 {
		return nil
	}
	if len(users) > named {
		users = append(users[:named:named], "and more")
	}
	return DependencyViolation.Errorf("The %s '%s' has dependencies and cannot be deleted: %s.",
		strings.ReplaceAll(k.name, "-", " "), id, strings.Join(users, ", "))
}

// mapped applies a function to each item.
func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}
