// Package node is how a machine becomes a cluster's node and stops being one: what an instance
// boots, its credentials, its certificates, and the removal of its Node.
package node

import (
	"embed"
	"errors"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the bootstrap workers. It comes after the clusters' schema.
var Schema = store.Schema{Name: "eks_node", Files: migrations}

const (
	// GroupLabel names a node's node group.
	GroupLabel = "eks.amazonaws.com/nodegroup"
	// RolePrincipal is the service that a node's role must trust.
	RolePrincipal = "ec2.amazonaws.com"
)

// EC2 is what nodes need of EC2.
type EC2 interface {
	// Instance returns store.ErrNotFound for a machine that is no instance.
	Instance(tx *store.Tx, id string) (ec2.Instance, error)
	// CreateManagedInterface refuses with an *api.Error, and then has written nothing.
	CreateManagedInterface(c *api.Call, request ec2.ManagedInterface) (ec2.Interface, error)
	DeleteManagedInterface(c *api.Call, id string) error
}

// IAM finds an instance profile, or returns store.ErrNotFound.
type IAM interface {
	InstanceProfile(tx *store.Tx, account, nameOrARN string) (iam.InstanceProfile, error)
}

// Sessions issues a role's credentials, or refuses with an *api.Error.
type Sessions interface {
	AssumeForService(c *api.Call, request sts.ServiceRequest) (sts.Session, error)
}

// Config is what the Service is made from.
type Config struct {
	DB       *store.DB
	Log      *slog.Logger
	Calls    api.Calls
	EC2      EC2
	IAM      IAM
	Sessions Sessions
	Booter   Booter
	Fargate  Fargate // may be nil

	// BootstrapWorker gives each cluster a worker that is no EC2 instance.
	BootstrapWorker bool
}

// Service looks after the nodes of every cluster.
type Service struct{ config Config }

// New makes the service.
func New(config Config) *Service { return &Service{config} }

// Worker is a machine that should be one of a cluster's nodes.
type Worker struct {
	ID        string // of the machine, and of its instance if it is one
	NodeName  string
	Nodegroup string // empty for the bootstrap worker and for Fargate's
	Address   netip.Addr

	ignored string // what it cannot honour in its user data
}

// Workers lists, by id, a cluster's workers that should run.
func (s *Service) Workers(tx *store.Tx, clusterID string) ([]Worker, error) {
	machines, err := fleet.MachinesOf(tx, clusterID)
	if err != nil {
		return nil, err
	}
	var workers []Worker
	for _, m := range machines {
		if m.Kind != fleet.Worker || m.Desired != fleet.Run {
			continue
		}
		w, err := s.worker(tx, m)
		if err != nil {
			return nil, err
		}
		workers = append(workers, w)
	}
	return workers, nil
}

func (s *Service) worker(tx *store.Tx, m fleet.Machine) (Worker, error) {
	i, err := s.config.EC2.Instance(tx, m.ID)
	if errors.Is(err, store.ErrNotFound) {
		if name, err := s.fargate().NodeName(tx, m.ID); !errors.Is(err, store.ErrNotFound) {
			return Worker{ID: m.ID, NodeName: name, Address: m.Address}, err
		}
		b, err := bootstrapWorkers.Get(tx, m.Owner)
		return Worker{ID: m.ID, NodeName: b.NodeName, Address: m.Address}, err
	}
	if err != nil {
		return Worker{}, err
	}
	settings, err := settingsOf(i)
	return Worker{ID: m.ID, NodeName: i.PrivateDNSName, Nodegroup: settings.Labels[GroupLabel], Address: m.Address, ignored: strings.Join(settings.Ignored, "; ")}, err
}
