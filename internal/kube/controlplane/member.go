// Package controlplane says what runs on a control-plane member, and what a new cluster
// needs before anybody uses it.
package controlplane

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// Port is where a member serves the Kubernetes API.
const Port = 443

// MaxTokenLifetime is the longest that a service account token can be requested for, as on EKS.
const MaxTokenLifetime = 24 * time.Hour

const (
	// ExtraPrefix starts every user extra that Slipway trusts. Nobody may impersonate one.
	ExtraPrefix = "eks.slipway.internal/"
	// IdentityExtra marks the users that the token webhook vouched for. The API server asks
	// the authorization webhook about their requests.
	IdentityExtra = ExtraPrefix + "identity"
)

// The paths under fleet.ServerURL at which a member's API server calls Slipway.
const (
	TokenReviewPath  = "/machine/v1/token-review"
	AccessReviewPath = "/machine/v1/access-review"
	AdmissionPath    = "/machine/v1/admission"
)

// The programs of a member.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// Origin says where a member's etcd gets its first data.
type Origin string

// The origins.
const (
	Founded  Origin = "founded"  // it starts empty, together with its peers
	Joined   Origin = "joined"   // from its peers, as a learner
	Restored Origin = "restored" // from a snapshot, which its host unpacks
)

// Peer is a member as etcd knows it.
type Peer struct {
	ID      string
	Address netip.Addr
}

// Member describes one member.
type Member struct {
	ID          string
	Address     netip.Addr // a lone founder can start without one: gaining it, or more Hosts, restarts no program
	Kubernetes  pinned.Kubernetes
	Hosts       []string // the names and addresses under which clients reach the cluster
	ServiceCIDR netip.Prefix

	Issuer      string
	SigningKeys [][]byte // the first signs service account tokens, and all of them verify

	CA, ProxyCA, EtcdCA pki.Authority
	Encryption          Encryption

	Replicated bool   // it is one of several
	Origin     Origin // where its etcd gets its first data
	Peers      []Peer // the members of etcd when it first starts, itself included
}

// Digest changes exactly when the description does. Spec cannot be compared, as it issues new certificates.
func (m Member) Digest() (string, error) {
	text, err := json.Marshal(m)
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// Spec issues the member's certificates and returns what its machine runs.
func (m Member) Spec() (fleet.Spec, error) {
	files, err := m.files()
	return fleet.Spec{
		Hostname:   m.ID,
		Components: m.Kubernetes.MemberComponents(),
		Files:      files,
		Programs:   []fleet.Program{m.etcd(), audited(m.apiServer()), m.controllerManager(), m.scheduler()},
	}, err
}
