package addon

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/service/eks/schemas"
	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Config is what a Service is made from.
type Config struct {
	DB        *store.DB
	Clock     *clock.Clock
	Log       *slog.Logger
	BundleDir string // the operator's bundles; may be empty

	Associations Associations
}

// Service serves the add-on operations and delivers add-ons.
type Service struct {
	config  Config
	catalog bundle.Catalog
}

// New loads the bundles. It logs an operator's bundle that it has to refuse, and goes on without it.
func New(config Config) (*Service, error) {
	catalog, err := bundle.Builtin()
	if err == nil && config.BundleDir != "" {
		var refused []error
		refused, err = catalog.AddDir(config.BundleDir)
		for _, reason := range refused {
			config.Log.Error("refusing an add-on bundle", "error", reason)
		}
	}
	if err != nil {
		return nil, err
	}
	return &Service{config, catalog}, nil
}

// Operations lists the add-on operations of EKS.
func (s *Service) Operations() []api.Operation {
	describeAddon := api.Read(schemas.DescribeAddon, schemas.DescribeAddonRequest, schemas.DescribeAddonResponse, s.DescribeAddon)
	return []api.Operation{
		api.Write(schemas.CreateAddon, schemas.CreateAddonRequest, schemas.CreateAddonResponse, s.CreateAddon),
		api.Write(schemas.UpdateAddon, schemas.UpdateAddonRequest, schemas.UpdateAddonResponse, s.UpdateAddon),
		api.Write(schemas.DeleteAddon, schemas.DeleteAddonRequest, schemas.DeleteAddonResponse, s.DeleteAddon),
		api.WithPending(describeAddon, func(out *Output) bool { return out.Addon.Status.busy() }),
		api.Read(schemas.ListAddons, schemas.ListAddonsRequest, schemas.ListAddonsResponse, s.ListAddons),
		api.Read(schemas.DescribeAddonVersions, schemas.DescribeAddonVersionsRequest, schemas.DescribeAddonVersionsResponse, s.DescribeAddonVersions),
		api.Read(schemas.DescribeAddonConfiguration, schemas.DescribeAddonConfigurationRequest, schemas.DescribeAddonConfigurationResponse, s.DescribeAddonConfiguration),
	}
}

// Hooks installs a new cluster's self-managed add-ons, and finds add-ons for the Update calls.
func (s *Service) Hooks() cluster.Hooks {
	return cluster.Hooks{Bootstrap: s.bootstrap, Subject: subject}
}

func subject(c *api.Call, cl cluster.Cluster, names cluster.SubjectNames) (cluster.Subject, error) {
	if names.AddonName == "" {
		return cluster.Subject{}, nil
	}
	a, err := find(c, cl, names.AddonName)
	return cluster.Subject{ID: a.ID, ARN: a.ARN}, err
}

// bootstrap installs the default add-ons as plain objects that nothing repairs.
// They have the field manager of managed ones, so CreateAddon conflicts only with the user's edits.
func (s *Service) bootstrap(ctx context.Context, e *executor.Executor, cl cluster.Cluster) error {
	if !cl.SelfManagedAddons {
		return nil
	}
	var group errgroup.Group
	for _, name := range []string{"vpc-cni", "kube-proxy", "coredns"} {
		group.Go(func() error {
			b := s.catalog[name]
			version, _ := b.DefaultVersion(cl.Version)
			objects, err := b.Render(inputFor(cl, version, b.Namespace, ""))
			if err != nil {
				return err
			}
			if err := e.Write(ctx, func(tx *store.Tx) error { return record(tx, cl.ID, name, refsOf(objects), selfManaged) }); err != nil {
				return err
			}
			return apply.New(e.Kube, e.Epoch).Create(ctx, objects)
		})
	}
	return group.Wait()
}

func inputFor(cl cluster.Cluster, version bundle.Version, namespace, values string) bundle.Input {
	return bundle.Input{
		Version: version, Namespace: namespace, Values: values,
		Cluster: bundle.Cluster{Name: cl.Name, Region: cl.Scope.Region, Version: cl.Version, APIHost: cl.InternalHost(), DNSAddress: cl.DNSAddress()},
	}
}

// render returns a manifest as a row holds it, or AWS's error for the values.
func render(b *bundle.Bundle, in bundle.Input) ([]byte, error) {
	objects, err := b.Render(in)
	if unsupported, ok := errors.AsType[*bundle.UnsupportedError](err); ok {
		return nil, api.NotBuilt("%v", unsupported)
	}
	if err != nil {
		return nil, eksapi.InvalidParameter.Errorf("ConfigurationValue provided in request is not supported: %v", err)
	}
	return json.Marshal(objects)
}
