package node

import (
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Booter is an ec2.Booter. It needs no other service, so it can be made before EC2.
type Booter struct {
	Host          worker.Size // from worker.MeasureHost
	Trust         []byte      // the PEM bundle for the AWS SDKs in pods
	RegistryHosts []string    // as in worker.Config
	// Installed says whether a component is in the cache.
	Installed func(pinned.Component) bool
}

// Boot makes the instance a worker of the cluster that its user data names, with its image's Kubernetes version.
func (b Booter) Boot(c *api.Call, i ec2.Instance) (owner string, spec fleet.Spec, err error) {
	settings, err := settingsOf(i)
	if err != nil {
		return "", spec, err
	}
	name := settings.Cluster.Name
	cl, err := cluster.Named(c.Tx, i.Scope, name)
	if errors.Is(err, store.ErrNotFound) || err == nil && !cl.Serving() {
		return "", spec, api.InvalidParameter.Errorf("The user data names the cluster %.100q, and no such cluster is ACTIVE.", name)
	}
	if err != nil {
		return "", spec, err
	}
	if cl.VPCID != i.VPCID {
		return "", spec, api.InvalidParameter.Errorf("The instance is in %s, from where it cannot reach the cluster %s in %s.", i.VPCID, name, cl.VPCID)
	}
	if err := checkTarget(settings.Cluster, cl); err != nil {
		return "", spec, err
	}
	kubernetes, provided := pinned.Minor(i.Minor)
	instanceType, offered := ec2.LookupInstanceType(i.Type)
	if !provided || !offered {
		return "", spec, api.InvalidParameter.Errorf("Slipway has no worker for the image %s on %s.", i.ImageID, i.Type)
	}
	w, err := b.worker(c.Tx, cl, placement{i.PrivateDNSName, i.Zone, i.Address, i.PodAddresses})
	if err != nil {
		return "", spec, err
	}
	w.Kubernetes, w.ProviderID, w.Taints = kubernetes, providerID(i.Zone, i.ID), settings.Taints
	w.MaxPods, w.Size = instanceType.MaxPods(), worker.Size{MilliCPU: int64(instanceType.VCPUs) * 1000, MemoryMiB: int64(instanceType.MemoryMiB)}
	w.Labels, w.Tuning = labels.Merge(settings.Labels, w.Labels), settings.Kubelet
	if services := settings.Cluster.ServiceCIDR; services.IsValid() {
		w.Cluster.DNS = dnsOf(services)
	}
	w.Labels[corev1.LabelInstanceTypeStable], w.Labels[corev1.LabelInstanceType] = i.Type, i.Type
	w.Instance = metadataOf(i, instanceType)
	if w.Expected, err = b.expectedImages(c.Tx, cl); err != nil {
		return "", spec, err
	}
	spec, err = worker.Spec(w)
	return cl.ID, spec, err
}

// expectedImages has CoreDNS for a cluster's first workers, where its waiting pods will go.
// A guess is no reason to install it: the cluster may run another version, or none.
func (b Booter) expectedImages(tx *store.Tx, cl cluster.Cluster) ([]string, error) {
	const coreDNSPods = 2
	machines, err := fleet.MachinesOf(tx, cl.ID)
	workers := slices.DeleteFunc(machines, func(m fleet.Machine) bool { return m.Kind != fleet.Worker })
	kubernetes, provided := pinned.Minor(cl.Version)
	if err != nil || !provided || len(workers) >= coreDNSPods || !b.Installed(kubernetes.CoreDNS()) {
		return nil, err
	}
	return []string{pinned.CoreDNSImage(kubernetes.CoreDNS()).Reference()}, nil
}

// placement is where a worker is in its VPC.
type placement struct {
	name, zone   string
	address      netip.Addr
	podAddresses []netip.Addr
}

// worker fills in what every worker of a cluster has.
func (b Booter) worker(tx *store.Tx, cl cluster.Cluster, at placement) (worker.Config, error) {
	// The machine is made in this transaction, so it goes to this host.
	host, err := fleet.Place(tx, cl.ID, fleet.Worker)
	if err != nil {
		return worker.Config{}, err
	}
	if host.Name != "" {
		b.Host = worker.Size{MilliCPU: host.MilliCPU, MemoryMiB: host.MemoryMiB}
	}
	members, err := cluster.FixedAddresses(tx, cl)
	target := worker.Cluster{Name: cl.Name, Region: cl.Scope.Region, Host: cl.InternalHost(), Members: members, CA: cl.CACertificate, DNS: cl.DNSAddress()}
	return worker.Config{
		Cluster: target, Host: b.Host, Trust: b.Trust, RegistryHosts: b.RegistryHosts,
		NodeName: at.name, Address: at.address, PodAddresses: at.podAddresses,
		Labels: map[string]string{
			corev1.LabelTopologyRegion: cl.Scope.Region, corev1.LabelFailureDomainBetaRegion: cl.Scope.Region,
			corev1.LabelTopologyZone: at.zone, corev1.LabelFailureDomainBetaZone: at.zone,
		},
	}, err
}
