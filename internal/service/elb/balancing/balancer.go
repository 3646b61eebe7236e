// Package balancing is what Classic and Network Load Balancers share: names, subnets, targets and tags.
package balancing

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Name is the name under which both APIs sign, and Principal that of their service-linked role.
const (
	Name      = "elasticloadbalancing"
	Principal = Name + ".amazonaws.com"
)

// The schemes of a balancer.
const (
	InternetFacing = "internet-facing"
	Internal       = "internal"
)

// The codes that both APIs have.
var (
	invalidScheme  = code("InvalidScheme")
	subnetNotFound = code("SubnetNotFound")
	invalidSubnet  = code("InvalidSubnet")
	invalidGroup   = code("InvalidSecurityGroup")
	tooManyTags    = code("TooManyTags")
	duplicateTags  = code("DuplicateTagKeys")
)

func code(name string) api.Code { return api.Code{Name: name, Status: http.StatusBadRequest} }

// EC2 has the subnets, interfaces and instances. No method asks for permission.
type EC2 interface {
	VPC(tx *store.Tx, id string) (ec2.VPC, error)
	Subnet(tx *store.Tx, id string) (ec2.Subnet, error)
	Instance(tx *store.Tx, id string) (ec2.Instance, error)
	CreateBalancerInterface(c *api.Call, b ec2.BalancerInterface) (ec2.Interface, error)
	SetManagedInterfaceGroups(c *api.Call, id string, groupIDs []string) error
	DeleteManagedInterface(c *api.Call, id string) error
}

// IAM has the service-linked roles.
type IAM interface {
	// EnsureServiceLinkedRole makes the role, as the caller, if there is none.
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
}

// Config is what either API needs.
type Config struct {
	EC2 EC2
	IAM IAM
}

// Balancer is the columns that both kinds of balancer have.
type Balancer struct {
	ID        string            `db:"id"` // 16 random hexadecimal digits
	Scope     api.Scope         `db:"scope"`
	Name      string            `db:"name"`
	Network   bool              `db:"is_network"` // whether it is a Network Load Balancer
	Scheme    string            `db:"scheme"`
	VPCID     string            `db:"vpc_id"`
	Created   time.Time         `db:"created"`
	Nodes     []Node            `db:"nodes"`
	GroupIDs  []string          `db:"group_ids"`
	Tags      map[string]string `db:"tags"`
	CrossZone bool              `db:"cross_zone"`
}

// Node is a balancer's interface in one zone.
type Node struct {
	SubnetID, Zone, InterfaceID string
	Address                     netip.Addr
}

var nameSyntax = lazy.Regexp(`^[A-Za-z0-9]([A-Za-z0-9-]{0,30}[A-Za-z0-9])?$`)

// CheckName refuses what cannot be the name of a balancer or a target group.
func CheckName(name string) error {
	if !nameSyntax.MatchString(name) {
		return api.InvalidParameter.Errorf("The name %.64q is invalid: it takes 1 to 32 letters, digits and hyphens, and cannot begin or end with a hyphen.", name)
	}
	return nil
}

// Port checks a member that holds a port.
func Port(member string, port int) (uint16, error) {
	return uint16(port), Between(member, port, 1, 65535)
}

// Between refuses a member whose value is outside a range.
func Between(member string, value, least, most int) error {
	if value < least || value > most {
		return api.InvalidParameter.Errorf("%s must be from %d to %d, and is %d.", member, least, most, value)
	}
	return nil
}

var pathSyntax = lazy.Regexp(`^/([A-Za-z0-9_.~/!$&'()*+,;=:@?-]|%[0-9A-Fa-f]{2})*$`)

// CheckPath refuses what cannot be the path of a health check.
func CheckPath(path string) error {
	if len(path) > 1024 || !pathSyntax.MatchString(path) {
		return api.InvalidParameter.Errorf("The health check's path %.64q is invalid: it starts with / and has at most 1024 characters of a URL.", path)
	}
	return nil
}

// New checks a balancer's name and scheme. The balancer has no subnets yet.
func New(c *api.Call, name, scheme string, groupIDs []string, tags map[string]string) (Balancer, error) {
	b := Balancer{
		ID: api.RandomHex(16), Scope: c.Scope, Name: name, Scheme: cmp.Or(scheme, InternetFacing), Created: c.Now, GroupIDs: Set(groupIDs), Tags: tags,
	}
	if b.Scheme != InternetFacing && b.Scheme != Internal {
		return b, invalidScheme.Errorf("The scheme %.64q is neither %s nor %s.", scheme, InternetFacing, Internal)
	}
	return b, CheckName(name)
}

// Resource is the balancer's name in its ARN and in its interfaces' descriptions.
func (b Balancer) Resource() string {
	if b.Network {
		return "net/" + b.Name + "/" + b.ID
	}
	return b.Name
}

// ARN names the balancer.
func (b Balancer) ARN() string { return b.Scope.ARN(Name, "loadbalancer/"+b.Resource()) }

// DNSName ends in .localhost for a public balancer, which clients on the host take to be the loopback without asking anyone.
func (b Balancer) DNSName() string {
	name := fmt.Sprintf("%s-%s.%s.elb", strings.ToLower(b.Name), b.ID, b.Scope.Region)
	if b.Scheme == Internal {
		return "internal-" + name + ".slipway.internal"
	}
	return name + ".localhost"
}

// Publish tells the hosts how the balancer passes connections. It leaves out the targets in zones where it has no node.
func (b Balancer) Publish(tx *store.Tx, listeners []fleet.Listener, pools []fleet.Pool, idle time.Duration) error {
	row := fleet.Balancer{
		ID: b.ID, Name: b.Name, DNSName: b.DNSName(), Network: b.VPCID, Created: b.Created, Public: b.Scheme == InternetFacing,
		Listeners: listeners, CrossZone: b.CrossZone, Idle: idle,
	}
	for _, n := range b.Nodes {
		row.Nodes = append(row.Nodes, fleet.BalancerNode{Zone: n.Zone, Address: n.Address})
	}
	for _, pool := range pools {
		pool.Targets = Without(pool.Targets, func(t fleet.Target) bool { return !b.Serves(t.Zone) })
		row.Pools = append(row.Pools, pool)
	}
	return fleet.SetBalancer(tx, row)
}
