package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/fleet/topology"
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// noRoute stands in for the timeout that a caller would meet on AWS. SDKs do not retry it.
var noRoute = api.Code{Name: "NetworkUnreachable", Status: http.StatusForbidden}

// vpcRoutes judges the requests that come to a VPC's gateway address by the way that they would have to go on AWS.
type vpcRoutes struct {
	db      *store.DB
	network string
}

func (v vpcRoutes) reach(ctx context.Context, from netip.Addr, what string, judge func(topology.Network) topology.Verdict) error {
	if from.IsLinkLocalUnicast() {
		return nil // a bastion
	}
	n, err := store.Load(ctx, v.db, func(tx *store.Tx) (topology.Network, error) { return fleet.GetNetwork(tx, v.network) })
	if err != nil {
		return err
	}
	if blocked := judge(n).Err(); blocked != nil {
		refusal := noRoute.Errorf("%s cannot reach %s: %s.", from, what, blocked)
		refusal.Explanation = "No policy denied the request: on AWS it would not have arrived.\n" + refusal.Message
		return refusal
	}
	return nil
}

// admit lets workloads call the AWS services that they have a way to.
func (v vpcRoutes) admit(r *http.Request, service string) error {
	source, _ := netip.ParseAddrPort(r.RemoteAddr)
	if service == "ecr" {
		service = "ecr.api"
	}
	return v.reachService(r.Context(), source.Addr().Unmap(), service)
}

func (v vpcRoutes) reachService(ctx context.Context, from netip.Addr, service string) error {
	return v.reach(ctx, from, service, func(n topology.Network) topology.Verdict { return n.ReachService(from, service) })
}

// CheckPull wants a way to S3 as well as to ECR, which keeps its layers there on AWS.
func (v vpcRoutes) CheckPull(ctx context.Context, from netip.Addr, ecr bool) error {
	if !ecr {
		return v.reach(ctx, from, "a public registry", func(n topology.Network) topology.Verdict { return n.ReachInternet(from) })
	}
	for _, service := range []string{"ecr.api", "ecr.dkr", "s3"} {
		if err := v.reachService(ctx, from, service); err != nil {
			return err
		}
	}
	return nil
}

// noteRefusedCaller journals a connection that a cluster's endpoint closed, since TLS leaves no way to tell the caller why.
func (s *server) noteRefusedCaller(ctx context.Context, f fleet.Forward, caller netip.Addr) {
	cl, err := store.Load(ctx, s.db, func(tx *store.Tx) (cluster.Cluster, error) { return cluster.Get(tx, f.ID) })
	if err != nil {
		s.Log.Warn("explaining a refused connection", "forward", f.ID, "error", err)
		return
	}
	message, explanation := cl.ExplainRefusal(caller)
	s.journal.Queue(journal.Record{
		RequestID: uuid.NewString(), Time: s.clock.Now(), Scope: cl.Scope, Service: "kubernetes", Operation: "Connect", ReadOnly: true,
		Source: caller, ErrorCode: "ConnectionRefused", ErrorMessage: message, Explanation: explanation,
	})
}

// networkNamed takes a VPC's id, or the name of a cluster in it.
func networkNamed(tx *store.Tx, name string) (topology.Network, error) {
	clusters, err := cluster.All(tx)
	if err != nil {
		return topology.Network{}, err
	}
	id := name
	switch clusters = slices.DeleteFunc(clusters, func(cl cluster.Cluster) bool { return cl.Name != name }); {
	case len(clusters) > 1:
		return topology.Network{}, operator.Refusef("%d clusters are named %q; give the VPC's id", len(clusters), name)
	case len(clusters) == 1:
		id = clusters[0].VPCID
	}
	n, err := fleet.GetNetwork(tx, id)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrBadText) {
		err = operator.Refusef("there is no VPC or cluster %q; `aws ec2 describe-vpcs` lists the VPCs", name)
	}
	return n, err
}

// networkOf finds the only VPC in which an interface has the flow's source or, failing that, its destination.
func networkOf(tx *store.Tx, f operator.Flow) (topology.Network, error) {
	all, err := fleet.Networks(tx)
	if err != nil {
		return topology.Network{}, err
	}
	for _, address := range []netip.Addr{f.From, f.To} {
		var ids []string
		var found topology.Network
		for _, v := range all {
			if !v.CIDR.Contains(address) {
				continue
			}
			n, err := fleet.GetNetwork(tx, v.ID)
			if err != nil {
				return n, err
			}
			if _, held := n.Holder(address); held {
				ids, found = append(ids, n.ID), n
			}
		}
		if len(ids) > 1 {
			return found, operator.Refusef("%s is in use in %s; choose one with --vpc", address, strings.Join(ids, " and "))
		} else if len(ids) == 1 {
			return found, nil
		}
	}
	return topology.Network{}, operator.Refusef("no node, pod or other network interface has the address %s or %s", f.From, f.To)
}

func (b backend) Trace(ctx context.Context, f operator.Flow) (operator.Trace, error) {
	protocol, known := topology.ParseProtocol(f.Protocol)
	switch {
	case !known:
		return operator.Trace{}, operator.Refusef("%q is not a protocol; choose among tcp, udp and icmp", f.Protocol)
	case protocol == topology.ICMP && f.Port != 0:
		return operator.Trace{}, operator.Refusal("icmp has no ports; leave out --port")
	case protocol != topology.ICMP && f.Port == 0:
		return operator.Trace{}, operator.Refusef("%s needs a --port from 1 to 65535", f.Protocol)
	}
	n, err := store.Load(ctx, b.db, func(tx *store.Tx) (topology.Network, error) {
		if f.VPC != "" {
			return networkNamed(tx, f.VPC)
		}
		return networkOf(tx, f)
	})
	if err != nil {
		return operator.Trace{}, err
	}
	v := n.Judge(topology.Flow{From: f.From, To: f.To, Protocol: protocol, Port: int(f.Port)})
	if v.Allowed() && b.Offline && !n.CIDR.Contains(f.To) {
		v.Cause, v.Fix = "the server runs with --offline, so nothing leaves a VPC", "start it without --offline"
	}
	return operator.Trace{VPC: n.ID, Allowed: v.Allowed(), Passed: v.Passed, Cause: v.Cause, Fix: v.Fix}, nil
}

func (b backend) Bastion(ctx context.Context, vpc string, ready func(namespace string) error) error {
	n, err := store.Load(ctx, b.db, func(tx *store.Tx) (topology.Network, error) { return networkNamed(tx, vpc) })
	if err != nil {
		return err
	}
	public, err := net.DefaultResolver.LookupNetIP(ctx, "ip", b.installation.publicHost)
	if err != nil {
		return fmt.Errorf("resolving the name in clusters' endpoints: %w", err)
	}
	for i := range public {
		public[i] = public[i].Unmap()
	}
	return b.agent.Bastion(ctx, agent.BastionRequest{Network: n.ID, Server: b.installation.localAddress(), Public: public, Ready: ready})
}
