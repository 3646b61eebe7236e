package console

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup/rollout"
	"github.com/slipway-k8s/slipway/internal/store"
)

var began = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func after(seconds int) time.Time { return began.Add(time.Duration(seconds) * time.Second) }

// fixture is a Source with one of everything. Its extra is added to each text that a user can choose.
type fixture struct {
	extra string
	empty bool
	err   error
}

func (f fixture) Clusters(ctx context.Context) ([]Cluster, error) {
	if f.empty {
		return nil, f.err
	}
	shop, err := f.Cluster(ctx, "SHOP")
	broken := Cluster{ID: "B", Name: "staging", Version: "1.33", Region: "eu-west-1", Account: shop.Account, State: StateOf("FAILED"), Issue: "etcd exited" + f.extra}
	return []Cluster{shop, broken}, err
}

func (f fixture) Cluster(_ context.Context, id string) (Cluster, error) {
	if id != "SHOP" {
		return Cluster{}, store.ErrNotFound
	}
	c := Cluster{
		ID: id, Name: "shop" + f.extra, Account: "111122223333", Region: "us-east-1", Version: "1.34", VPC: "vpc-0a1b2c3d4e5f60718",
		Endpoint: "https://127.0.0.1:40123", Executor: "build-7", State: StateOf("ACTIVE"), Tags: map[string]string{"team" + f.extra: "checkout" + f.extra},
	}
	if f.empty {
		return c, f.err
	}
	c.Members = []Member{{ID: "cp-04c1d9e2a77b3f016", Zone: "us-east-1a", Host: "build-7", Address: "10.0.0.4", State: StateOf("running")}}
	c.Nodegroups = []Nodegroup{{Name: "web" + f.extra, Release: "1.33.5-20251007", State: StateOf("UPDATING"), Min: 1, Max: 5, Desired: 3, Rolling: true}}
	for i, state := range []State{{Warn, "Cordoned"}, {Good, "Ready"}, {Busy, "Joining"}} {
		c.Nodes = append(c.Nodes, Node{
			ID: fmt.Sprint("i-0", i), Name: fmt.Sprintf("ip-10-0-%d-2%d%s.ec2.internal", i%2, i, f.extra), Zone: "us-east-1" + "ab"[i%2:i%2+1],
			Nodegroup: "web", InstanceType: "t3.medium", Version: "v1.34.1", State: state,
		})
	}
	return c, f.err
}

func (f fixture) pods(suffix string) []Pod {
	return []Pod{
		{Namespace: "default", Name: "web-6d4cf56db6-" + suffix + f.extra, State: State{Good, "Running"}},
		{Namespace: "jobs", Name: "mailer-" + suffix, State: State{Bad, "CrashLoopBackOff"}, Restarts: 3, Problem: "back-off" + f.extra},
		{Namespace: "kube-system", Name: "kube-proxy-" + suffix, State: State{Good, "Running"}},
	}
}

func (f fixture) Observe(_ context.Context, c Cluster) Cluster {
	if c.Observed = true; !f.empty {
		c.Nodes[0].Pods, c.Nodes[1].Pods = f.pods("x7k2p"), f.pods("9qz4m")
		c.Unscheduled = []Pod{{Namespace: "default", Name: "large", State: State{Warn, "Unschedulable"}, Problem: "0/3 nodes are available: 3 Insufficient cpu." + f.extra}}
	}
	return c
}

func (f fixture) rollout() Rollout {
	earlier := began.Add(-time.Hour)
	return Rollout{ID: "u1", Nodegroup: "web" + f.extra, From: "1.33.5-20251007", To: "1.34.1-20251007", Active: true, Began: began, Now: after(50), Timeline: rollout.Timeline{
		Lanes: []rollout.Lane{
			{WorkerID: "i-3", Node: "ip-10-0-0-33.ec2.internal", Zone: "us-east-1a", Launched: after(1), Ready: after(10)},
			{WorkerID: "i-4", Node: "ip-10-0-1-44" + f.extra, Zone: "us-east-1b", Launched: after(1), Ready: after(13)},
			{WorkerID: "i-2", Zone: "us-east-1b", Outdated: true, Launched: earlier, Cordoned: after(13), Draining: after(30)},
			{WorkerID: "i-1", Zone: "us-east-1a", Outdated: true, Launched: earlier, Cordoned: after(13), Draining: after(15), Drained: after(24), Terminated: after(25), Gone: after(29)},
		},
		Waits: []rollout.Wait{{For: "the pods to leave i-2", Detail: "The disruption budget web needs 2 healthy pods and has 2 currently" + f.extra, Deadline: after(930)}},
	}}
}

func (f fixture) Rollouts(context.Context, string) ([]Rollout, error) {
	return unless(f.empty, f.rollout()), f.err
}

func unless[T any](empty bool, items ...T) []T {
	if empty {
		return nil
	}
	return items
}

func (f fixture) Access(context.Context, string) (Access, error) {
	role := "arn:aws:iam::111122223333:role/developers" + f.extra
	return Access{Mode: "API_AND_CONFIG_MAP", Holders: unless(f.empty,
		Holder{Principal: role, Through: "Access entry", Detail: "STANDARD", Username: "dev:{{SessionName}}" + f.extra, Groups: []string{"developers" + f.extra}, Rights: []Right{
			{"AmazonEKSViewPolicy", "whole cluster", "access policy"}, {"edit" + f.extra, "shop", "RoleBinding developers" + f.extra},
		}},
		Holder{Principal: role, Through: "aws-auth", Detail: "mapRoles, line 1", Username: "dev", Void: "The principal's access entry comes first."},
	), Identities: unless(f.empty, PodIdentity{Namespace: "shop", ServiceAccount: "web", RoleARN: role})}, f.err
}

func (f fixture) Addons(context.Context, string) (Addons, error) {
	return Addons{All: unless(f.empty,
		Addon{
			Name: "coredns", Version: "v1.12.4-eksbuild.1", Managed: true, State: StateOf("DEGRADED"), Issue: "InsufficientNumberOfReplicas: 1 of 2 pods is ready." + f.extra,
			Workloads: []Workload{{"Deployment", "coredns", 1, 2, f.pods("a")[:2]}},
		},
		Addon{Name: "kube-proxy", State: State{Idle, "Self-managed"}, Workloads: []Workload{{"DaemonSet", "kube-proxy", 1, 1, f.pods("a")[2:]}}},
	)}, f.err
}

func (f fixture) Log(_ context.Context, _ string, _ LogSubject, _ string) (Log, error) {
	var text strings.Builder
	for i := range LogLines + 10 {
		fmt.Fprintf(&text, "I0101 12:00:00.000000 7 controller.go:667] line %d of the log%s\n", i, f.extra)
	}
	return Log{Streams: []string{"etcd", "kube-apiserver" + f.extra}, Stream: "etcd", Text: text.String()}, f.err
}

func (f fixture) Findings(context.Context, string) (Findings, error) {
	return Findings{Watched: !f.empty, All: unless(f.empty, Finding{
		ID: "f1", Type: "Policy:Kubernetes/AnonymousAccessGranted", Title: "A role was bound to anonymous users.", Severity: 8, Count: 2,
		LastSeen: began, User: "ci" + f.extra, Request: "create /apis/rbac.authorization.k8s.io/v1/clusterrolebindings" + f.extra,
	})}, f.err
}

func (f fixture) Calls(ctx context.Context, which CallFilter) ([]Call, error) {
	denied, err := f.Call(ctx, "r1")
	if which == Denials {
		return unless(f.empty, denied), err
	}
	return unless(f.empty, denied, Call{RequestID: "r2", Service: "eks", Operation: "DescribeCluster", Time: began, Caller: "arn:aws:iam::111122223333:root"}), err
}

func (f fixture) Call(_ context.Context, id string) (Call, error) {
	if id != "r1" {
		return Call{}, store.ErrNotFound
	}
	return Call{
		RequestID: id, Service: "eks", Operation: "DeleteCluster" + f.extra, Time: began, Caller: "arn:aws:iam::111122223333:user/ci" + f.extra,
		Account: "111122223333", Region: "us-east-1", Source: "127.0.0.1", UserAgent: "aws-cli/2" + f.extra, Request: "{\n  \"name\": \"shop" + f.extra + "\"\n}",
		ErrorCode: "AccessDeniedException", Message: "User is not authorized" + f.extra, Denied: true,
		Explanation: "No identity-based policy allows \"eks:DeleteCluster\".\n  To allow it, add this statement" + f.extra,
	}, f.err
}
