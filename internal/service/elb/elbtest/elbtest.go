// Package elbtest serves both APIs of Elastic Load Balancing over a small VPC, for tests.
package elbtest

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/elb"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
	"github.com/slipway-k8s/slipway/internal/service/elbv2"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// Server has a VPC without an internet gateway, with a subnet and an instance in each of the zones a and b.
type Server struct {
	*ec2test.Server
	Client             ec2test.Client // the root user's, for EC2
	VPC                string
	Subnets, Instances []string
}

// New starts a server.
func New(t testing.TB) *Server {
	t.Helper()
	s := &Server{Server: ec2test.New(t, elb.Schema, elbv2.Schema)}
	config := balancing.Config{EC2: s.EC2, IAM: s.IAM}
	s.Serve(t, elb.API(config), elbv2.API(config))
	s.Client = ec2test.NewClient(t, s.Root(t))
	s.VPC = s.Client.VPC("10.0.0.0/16")
	s.Subnets = []string{s.Client.Subnet(s.VPC, "10.0.0.0/24", "a"), s.Client.Subnet(s.VPC, "10.0.1.0/24", "b")}
	template := s.Template(t, "nodes", ec2.TemplateData{})
	for _, subnet := range s.Subnets {
		var i ec2.Instance
		s.Do(t, func(c *api.Call) (err error) {
			i, err = s.EC2.Launch(c, ec2.LaunchRequest{TemplateID: template.ID, Version: 1, SubnetID: subnet})
			return err
		})
		s.Instances = append(s.Instances, i.ID)
	}
	return s
}

// Published returns what the hosts have been told.
func (s *Server) Published(t testing.TB) []fleet.Balancer {
	t.Helper()
	return storetest.Load(t, s.DB, fleet.Balancers)
}

// ReportHealth plays a host that finds every target of the oldest balancer in one state.
func (s *Server) ReportHealth(t testing.TB, state fleet.TargetState, cause string) {
	t.Helper()
	b := s.Published(t)[0]
	report := fleet.BalancerReport{Balancer: b.ID, Host: "here"}
	for _, pool := range b.Pools {
		for _, target := range pool.Targets {
			report.Targets = append(report.Targets, fleet.TargetHealth{Pool: pool.ID, Target: target, State: state, Cause: cause})
		}
	}
	err := s.DB.Write(t.Context(), func(tx *store.Tx) error {
		if _, err := fleet.Join(tx, fleet.Host{Name: report.Host}); err != nil {
			return err
		}
		return fleet.ReportBalancer(tx, report)
	})
	if err != nil {
		t.Fatal(err)
	}
}
