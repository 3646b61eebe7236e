// Package access decides who may do what in a cluster. It holds access entries, their policies
// and OIDC identity providers, and answers the API servers' token and authorization webhooks.
package access

import (
	"cmp"
	"context"
	"embed"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/denial"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds entries, their policies and identity providers. It comes after cluster.Schema.
var Schema = store.Schema{Name: "eks_access", Files: migrations}

// settleInterval bounds how much RBAC can change between a request and the question of how it ended.
const settleInterval = 2 * time.Second

// IAM knows keys and principals. Its refusals are *api.Error with an explanation.
type IAM interface {
	// Credential returns the secret of a key that works now.
	Credential(tx *store.Tx, accessKeyID, sessionToken string, now time.Time) (api.Credential, error)
	// Current returns the principal of a key that works now.
	Current(tx *store.Tx, accessKeyID string, now time.Time) (api.Principal, error)
	// Entity returns the root, user or role with exactly this ARN, or store.ErrNotFound.
	Entity(tx *store.Tx, arn string) (iam.Entity, error)
}

// Instances knows the EC2 instances that nodes are named after.
type Instances interface {
	// Instance returns the instance with this id in any scope, or store.ErrNotFound.
	Instance(tx *store.Tx, id string) (ec2.Instance, error)
}

// Clients reaches clusters.
type Clients interface {
	// Observer returns a client that may read ConfigMaps and ask for access reviews,
	// or store.ErrNotFound if the cluster is gone.
	Observer(ctx context.Context, clusterID string) (*client.Client, error)
}

// Config is what a Service is made from.
type Config struct {
	DB        *store.DB
	Clock     *clock.Clock
	Log       *slog.Logger
	Journal   *journal.Journal
	IAM       IAM
	Instances Instances
	Clients   Clients
	// OwnHost reports whether a URL's host, with its port if it has one, is this server.
	OwnHost func(host string) bool
	// Transport reaches OIDC issuers. If it is nil, the system's trust store and proxy are used.
	Transport http.RoundTripper
	// Offline keeps it from any issuer but one on this host's loopback.
	Offline bool
	// Authenticated, if set, is told the verdict on each IAM token before the cluster is.
	Authenticated func(Authentication)
}

// Service is the access to every cluster. It is safe for concurrent use.
type Service struct {
	config  Config
	keys    *idtoken.Keys
	awsAuth *awsauth.Reader
	denials *denial.Log
}

// New makes the service. The caller should call Run.
func New(config Config) *Service {
	transport := cmp.Or(config.Transport, http.DefaultTransport)
	if config.Offline {
		transport = idtoken.LoopbackOnly{Next: transport}
	}
	s := &Service{config: config, keys: idtoken.NewKeys(&http.Client{Transport: transport}), denials: denial.NewLog(config.Journal.Queue)}
	s.awsAuth = awsauth.NewReader(s.readAWSAuth)
	return s
}

// Operations are EKS's calls for access entries, access policies and identity providers.
func (s *Service) Operations() []api.Operation {
	return slices.Concat(s.entryOperations(), policyOperations(), providerOperations())
}

// Quotas are the limits that Operations hold to.
func (*Service) Quotas() []api.Quota { return []api.Quota{entryQuota, providerQuota} }

// Hooks makes a cluster's creator its admin, and keeps the webhooks' own requests from queueing.
// A change of mode needs no hook, since it only changes which of the stored entries count.
func (*Service) Hooks() cluster.Hooks {
	return cluster.Hooks{Created: admitCreator, Bootstrap: exemptObserver}
}

// SettleDenials journals the recent requests that RBAC refused. The authorizer runs before RBAC
// and never hears its verdict, so this asks each cluster. It fails if one cannot be asked.
func (s *Service) SettleDenials(ctx context.Context) error { return s.denials.Settle(ctx) }

// Run settles denials soon after they happen, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for ticker := time.Tick(settleInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
		if err := s.SettleDenials(ctx); err != nil && ctx.Err() == nil {
			s.config.Log.Warn("recording what RBAC refused", "error", err)
		}
	}
}
