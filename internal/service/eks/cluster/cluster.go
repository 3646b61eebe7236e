// Package cluster is EKS's Cluster resource: its rows, its commands, and the reconciler
// that gives each cluster a control plane.
package cluster

import (
	"embed"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds clusters. The rows of what lives in a cluster refer to eks_clusters (id)
// with ON DELETE CASCADE, so their schemas come after it.
var Schema = store.Schema{Name: "eks_cluster", Files: migrations}

// Changed is notified with a cluster's id when its row is made, changed or removed.
const Changed store.Topic = "eks-cluster"

// Status is a cluster's status in the API.
type Status string

// The statuses of a cluster.
const (
	Creating Status = "CREATING"
	Active   Status = "ACTIVE"
	Updating Status = "UPDATING"
	Deleting Status = "DELETING"
	Failed   Status = "FAILED"
)

// AuthenticationMode says where a cluster looks for the IAM principals that may use it.
type AuthenticationMode string

// The modes, in the only order that a cluster can move through them.
const (
	ConfigMap       AuthenticationMode = "CONFIG_MAP"
	APIAndConfigMap AuthenticationMode = "API_AND_CONFIG_MAP"
	API             AuthenticationMode = "API"
)

// Cluster is one incarnation of a named cluster.
type Cluster struct {
	ID         string    `db:"id"` // 32 random upper-case hexadecimal digits; proves ownership where a name cannot
	Scope      api.Scope `db:"scope"`
	Name       string    `db:"name"`
	Status     Status    `db:"status"`
	Generation int64     `db:"generation"` // grows with each command that changes intent
	CreatedAt  time.Time `db:"created_at"`

	Version            string             `db:"version"`
	Members            int                `db:"members"` // how many the control plane should have; fixed at its creation
	RoleARN            string             `db:"role_arn"`
	VPCID              string             `db:"vpc_id"`
	SubnetIDs          []string           `db:"subnet_ids"`
	SecurityGroupIDs   []string           `db:"security_group_ids"`
	ClusterGroupID     string             `db:"cluster_group_id"` // the cluster security group
	PrivateEndpoint    bool               `db:"private_endpoint"`
	PublicEndpoint     bool               `db:"public_endpoint"`
	PublicCIDRs        []netip.Prefix     `db:"public_cidrs"`
	ServiceCIDR        netip.Prefix       `db:"service_cidr"`
	AuthenticationMode AuthenticationMode `db:"authentication_mode"`
	SelfManagedAddons  bool               `db:"self_managed_addons"`
	DeletionProtection bool               `db:"deletion_protection"`
	SupportType        string             `db:"support_type"`
	Logs               LogHistory         `db:"logs"`

	// These are stored and returned, and mean nothing off AWS.
	ScalingTier        string   `db:"scaling_tier"`
	RemoteNodeNetworks []string `db:"remote_node_networks"`
	RemotePodNetworks  []string `db:"remote_pod_networks"`
	ZonalShift         *bool    `db:"zonal_shift"`

	CACertificate []byte `db:"ca_certificate"` // PEM
	Issuer        string `db:"issuer"`
	Endpoint      string `db:"endpoint"` // empty until the cluster is first ACTIVE

	Deadline     time.Time `db:"deadline"` // of the creation; zero until the components are present
	IssueCode    string    `db:"issue_code"`
	IssueMessage string    `db:"issue_message"`
}

var clusters = store.NewTable[Cluster]("eks_clusters", "id")

// ARN names the cluster.
func (c Cluster) ARN() string { return ARN(c.Scope, c.Name) }

// ARN names the cluster of this name in a scope.
func ARN(scope api.Scope, name string) string { return scope.ARN("eks", "cluster/"+name) }

// Serving reports whether the cluster takes calls for what lives in it.
func (c Cluster) Serving() bool { return c.Status == Active || c.Status == Updating }

// Replicated reports whether the control plane has several members.
func (c Cluster) Replicated() bool { return c.Members > 1 }

// RequireServing refuses a change to what lives in a cluster that is not Serving.
func (c Cluster) RequireServing() error {
	if c.Serving() {
		return nil
	}
	return eksapi.InvalidRequest.Errorf("Cluster '%s' is not in ACTIVE status; it is %s.", c.Name, c.Status)
}

// Kubernetes is the version that the control plane runs.
func (c Cluster) Kubernetes() pinned.Kubernetes {
	k, _ := pinned.Minor(c.Version)
	return k
}

// InternalHost is the API server's name inside the VPC. It answers there on port 443.
func (c Cluster) InternalHost() string {
	return strings.ToLower(c.ID) + "." + c.Scope.Region + ".eks.slipway.internal"
}

// DNSAddress is the address of the cluster's DNS Service: the tenth of its service range.
func (c Cluster) DNSAddress() netip.Addr {
	address := c.ServiceCIDR.Addr()
	for range 10 {
		address = address.Next()
	}
	return address
}

// Get returns the cluster with this id, or store.ErrNotFound.
func Get(tx *store.Tx, id string) (Cluster, error) { return clusters.Get(tx, id) }

// Named returns the cluster with this name in a scope, or store.ErrNotFound.
func Named(tx *store.Tx, scope api.Scope, name string) (Cluster, error) {
	return clusters.One(tx, "WHERE scope = $1 AND name = $2", scope, name)
}

// All lists the clusters of every scope.
func All(tx *store.Tx) ([]Cluster, error) { return clusters.All(tx, "ORDER BY name, scope") }

// Find returns the caller's cluster of this name, or AWS's error for a missing one.
func Find(c *api.Call, name string) (Cluster, error) {
	cl, err := Named(c.Tx, c.Scope, name)
	if errors.Is(err, store.ErrNotFound) {
		return cl, eksapi.ResourceNotFound.Errorf("No cluster found for name: %s.", name).With("clusterName", name)
	}
	return cl, err
}

// Open authorizes an action on the caller's cluster of this name, and then finds it.
func Open(c *api.Call, action, name string, keys ...api.Key) (Cluster, error) {
	if err := eksapi.Authorize(c, action, ARN(c.Scope, name), keys...); err != nil {
		return Cluster{}, err
	}
	return Find(c, name)
}

func save(tx *store.Tx, cl Cluster) error {
	tx.Notify(Changed, cl.ID)
	return clusters.Update(tx, cl)
}
