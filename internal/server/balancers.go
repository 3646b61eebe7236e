package server

import (
	"errors"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cloudcontroller"
	"github.com/slipway-k8s/slipway/internal/service/elb"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/service/elbv2"
	"github.com/slipway-k8s/slipway/internal/store"
)

func (s *server) wireBalancers() {
	config := balancing.Config{EC2: s.ec2, IAM: s.iam}
	s.apis = append(s.apis, elb.API(config), elbv2.API(config))
	s.iam.GuardServiceLinkedRole(balancing.Principal, func(tx *store.Tx, account string) ([]string, error) {
		classic, err1 := elb.RoleUsers(tx, account)
		network, err2 := elbv2.RoleUsers(tx, account)
		return append(classic, network...), errors.Join(err1, err2)
	})
}

func (s *server) cloudControllers() cloudcontroller.Service {
	return cloudcontroller.Service{DB: s.db, Log: s.Log, Calls: s.calls, EC2: s.ec2, Sessions: s.sts}
}

// describeBalancers shows each load balancer as this host runs it.
func (s *server) describeBalancers(tx *store.Tx) ([]operator.LoadBalancer, error) {
	all, err := fleet.Balancers(tx)
	described := make([]operator.LoadBalancer, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		var report fleet.BalancerReport
		report, err = fleet.GetBalancerReport(tx, all[i].ID, s.installation.hostName)
		described[i] = describeBalancer(all[i], report)
	}
	return described, err
}

func describeBalancer(b fleet.Balancer, report fleet.BalancerReport) operator.LoadBalancer {
	d := operator.LoadBalancer{Name: b.Name, DNSName: b.DNSName, VPC: b.Network, Internal: !b.Public, Listeners: []operator.BalancerListener{}}
	for _, l := range b.Listeners {
		listener := operator.BalancerListener{Port: l.Port}
		for _, e := range report.Entrances {
			if e.Port == l.Port && e.Address.IsValid() {
				listener.Address, listener.NameProblem = e.Address.String(), e.Problem
			}
		}
		for _, t := range report.Targets {
			if t.Pool != l.Pool {
				continue
			}
			if listener.Targets++; t.State == fleet.Healthy {
				listener.Healthy++
			}
		}
		d.Listeners = append(d.Listeners, listener)
	}
	return d
}
