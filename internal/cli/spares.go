package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/server"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

// maxSpares is the default quota of clusters.
const maxSpares = 100

// spareOptions are the flags that describe the stock of spare control planes.
type spareOptions struct {
	count                int
	version, serviceCIDR string
}

func (o *spareOptions) addTo(flags *pflag.FlagSet) {
	flags.IntVar(&o.count, "spare", 0, "how many control planes to keep started ahead of time")
	flags.StringVar(&o.version, "spare-kubernetes", pinned.DefaultMinor, "the Kubernetes version of the spares")
	flags.StringVar(&o.serviceCIDR, "spare-service-cidr", "172.20.0.0/16", "the service range of the spares; EKS chooses 10.100.0.0/16 for a VPC outside 10.0.0.0/8")
}

func (o *spareOptions) applyTo(c *server.Config) error {
	switch {
	case o.count < 0 || o.count > maxSpares:
		return fmt.Errorf("--spare is %d; it must be from 0 to %d", o.count, maxSpares)
	case o.count > 0 && c.ControlPlaneMembers > 1:
		return errors.New("--spare would be of no use with --control-plane-members 3, whose clusters all start cold")
	case o.count > 0 && c.Advertise != "":
		return errors.New("--spare is not built for a server that has --advertise; with many hosts, clusters start cold")
	}
	kubernetes, err := parseMinor(o.version)
	if err != nil {
		return fmt.Errorf("--spare-kubernetes: %w", err)
	}
	serviceCIDR, err := cluster.ParseServiceRange(o.serviceCIDR)
	if err != nil {
		return fmt.Errorf("--spare-service-cidr: %w", err)
	}
	c.Spares = cluster.Stock{Count: o.count, Version: kubernetes.Minor, ServiceCIDR: serviceCIDR}
	return nil
}

func (a *app) printSpares(spares []operator.Spare) error {
	if len(spares) == 0 {
		return nil
	}
	var rows [][]string
	for _, s := range spares {
		rows = append(rows, []string{"", s.ID, either(s.Ready, "ready", "starting"), "Kubernetes " + s.Version, "services in " + s.ServiceCIDR})
	}
	if err := a.printf("\nSpare control planes:\n"); err != nil {
		return err
	}
	return a.printTable(rows)
}
