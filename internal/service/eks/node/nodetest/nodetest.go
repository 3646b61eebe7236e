// Package nodetest runs one ACTIVE cluster over real IAM, EC2 and Auto Scaling. The test stands in
// for the host and the kubelets, and an object store for Kubernetes. Its users run under package testenv.
package nodetest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http/httptest"
	"net/netip"
	"sync"
	"testing"
	"time"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eks"
	"github.com/slipway-k8s/slipway/internal/service/eks/access"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// LastWords is what every machine's kubelet last wrote.
const LastWords = "failed to run Kubelet: Unauthorized"

// Server is an ec2test.Server with the services that nodes need.
type Server struct {
	*ec2test.Server
	Scaling *autoscaling.Service
	Access  *access.Service
	Hosts   Hosts
	Nodes   node.Config
	Others  []api.Service    // also served, if set before Serve
	Missing pinned.Component // the one that is not installed

	// These are set by Serve.
	Cluster  cluster.Cluster
	NodeRole string
	Kube     *client.Client

	clients *executor.Clients
	objects *apiServer
}

// New opens a database with these services' tables and the given ones.
func New(t testing.TB, schemas ...store.Schema) *Server {
	t.Helper()
	own := []store.Schema{reconcile.Schema, autoscaling.Schema, eksapi.Schema, cluster.Schema, access.Schema, node.Schema}
	s := &Server{Server: ec2test.New(t, append(own, schemas...)...), objects: newAPIServer()}
	s.Hosts = Hosts{httptest.NewUnstartedServer(s.objects.handler())}
	booter := node.Booter{Host: worker.Size{MilliCPU: 8000, MemoryMiB: 16384}, Installed: func(c pinned.Component) bool { return c != s.Missing }}
	s.EC2 = ec2.New(ec2.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Booter: booter, Profiles: s.IAM})
	s.Scaling = autoscaling.New(autoscaling.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Calls: s.Calls, EC2: s.EC2, IAM: s.IAM})
	s.clients = executor.NewClients(s.DB, s.Hosts, cluster.Directory{})
	s.Access = access.New(access.Config{DB: s.DB, Clock: s.Clock, Log: s.Log, Journal: s.Journal, IAM: s.IAM, Instances: s.EC2, Clients: s.clients})
	s.Nodes = node.Config{DB: s.DB, Log: s.Log, Calls: s.Calls, EC2: s.EC2, IAM: s.IAM, Sessions: s.STS, Booter: booter}
	return s
}

// Serve starts the gateway and makes the cluster "demo", with two subnets of 10.0.0.0/16.
func (s *Server) Serve(t testing.TB, hooks cluster.Hooks, resources ...eks.Resource) {
	t.Helper()
	clusters := cluster.New(cluster.Config{Calls: s.Calls, Network: s.EC2, Sessions: s.STS, Hooks: []cluster.Hooks{hooks}, Obtainable: Obtainable})
	s.Server.Serve(t, append(s.Others, s.Scaling.API(), eks.API(append(resources, clusters, s.Access)...))...)
	gatewaytest.Go(t, s.Scaling.Run)
	s.NodeRole = s.Role(t, "node", iamtest.Trusting("Service", node.RolePrincipal))

	network := ec2test.NewClient(t, s.Root(t))
	vpc := network.VPC("10.0.0.0/16")
	_, err := ekssdk.NewFromConfig(s.Root(t)).CreateCluster(t.Context(), &ekssdk.CreateClusterInput{
		Name:               new("demo"),
		RoleArn:            new(s.Role(t, "cluster", iamtest.Trusting("Service", eksapi.ServicePrincipal), "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy")),
		ResourcesVpcConfig: &types.VpcConfigRequest{SubnetIds: []string{network.Subnet(vpc, "10.0.1.0/24", "a"), network.Subnet(vpc, "10.0.2.0/24", "b")}},
		AccessConfig:       &types.CreateAccessConfigRequest{AuthenticationMode: types.AuthenticationModeApiAndConfigMap},
	})
	check.OK(t, err)
	s.SetStatus(t, cluster.Active)
	s.startKubernetes(t)
}

// SetStatus changes the cluster's status, as its reconciler would.
func (s *Server) SetStatus(t testing.TB, status cluster.Status) {
	t.Helper()
	storetest.Write(t, s.DB, func(tx *store.Tx) (err error) {
		if err := tx.Exec("UPDATE eks_clusters SET status = $1", status); err != nil {
			return err
		}
		s.Cluster, err = cluster.Named(tx, api.NewScope(iamtest.Account, testenv.Region), "demo")
		tx.Notify(cluster.Changed, s.Cluster.ID)
		return err
	})
}

func (s *Server) startKubernetes(t testing.TB) {
	t.Helper()
	storetest.Write(t, s.DB, func(tx *store.Tx) error {
		c := s.Calls.AsService(tx, eksapi.ServicePrincipal, s.Cluster.Scope)
		eni, err := s.EC2.CreateManagedInterface(c, ec2.ManagedInterface{SubnetID: s.Cluster.SubnetIDs[1], GroupIDs: []string{s.Cluster.ClusterGroupID}})
		if err != nil {
			return err
		}
		return tx.Exec("INSERT INTO eks_members (id, cluster_id, interface_id, address) VALUES ('cp-1', $1, $2, $3)", s.Cluster.ID, eni.ID, eni.Address)
	})
	authority := storetest.Load(t, s.DB, func(tx *store.Tx) (pki.Authority, error) { return cluster.Authority(tx, s.Cluster.ID) })
	pair, err := authority.Issue(pki.Request{CommonName: "kube-apiserver", DNSNames: []string{"kubernetes"}, Server: true})
	check.OK(t, err)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	check.OK(t, err)
	s.Hosts.kubernetes.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	s.Hosts.kubernetes.StartTLS()
	t.Cleanup(s.Hosts.kubernetes.Close)
	s.Kube, err = s.clients.Observer(t.Context(), s.Cluster.ID)
	check.OK(t, err)
}

// Execute runs the nodes' tasks and the given ones until stop is called or the test ends.
func (s *Server) Execute(t testing.TB, always ...executor.Task) (stop func()) {
	nodes := node.New(s.Nodes)
	manager := executor.NewManager(executor.Config{
		DB: s.DB, Log: s.Log, Holder: reconcile.NewHolder(s.DB, "test", time.Minute),
		Clusters: cluster.Directory{}, Changed: cluster.Changed, Clients: s.clients,
		Always: append(always, nodes.BootstrapWorkerTask), WhileServing: []executor.Task{nodes.Task},
	})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { manager.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// StallWatches keeps new watches from starting until release, as a busy API server does for a while.
func (s *Server) StallWatches(t testing.TB) (release func()) {
	s.objects.stalled.Lock()
	release = sync.OnceFunc(s.objects.stalled.Unlock)
	context.AfterFunc(t.Context(), release)
	return release
}

// AwaitWorkers returns the cluster's workers once there are so many.
func (s *Server) AwaitWorkers(t testing.TB, count int) (workers []node.Worker) {
	t.Helper()
	ec2test.Await(t, count, func() int {
		workers = storetest.Load(t, s.DB, func(tx *store.Tx) ([]node.Worker, error) { return node.New(s.Nodes).Workers(tx, s.Cluster.ID) })
		return len(workers)
	})
	return workers
}

// Join plays a host that starts a worker, and its kubelet, which registers a Ready node with no labels.
func (s *Server) Join(t testing.TB, w node.Worker) {
	t.Helper()
	s.Report(t, w.ID, fleet.Running, "")
	_, err := client.Nodes.In(s.Kube, "").Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: w.NodeName},
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + testenv.Region + "a/" + w.ID},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	})
	check.OK(t, err)
}

// Sweep plays a host that removes the machines which should be destroyed.
func (s *Server) Sweep(t testing.TB) {
	t.Helper()
	for _, m := range storetest.Load(t, s.DB, fleet.Machines) {
		if m.Desired == fleet.Destroy {
			storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.ReportDestroyed(tx, m) })
		}
	}
}

// ListNodes lists the cluster's nodes.
func (s *Server) ListNodes(t testing.TB) []*corev1.Node {
	t.Helper()
	nodes, err := client.Nodes.In(s.Kube, "").List(t.Context(), metav1.ListOptions{})
	check.OK(t, err)
	return nodes
}

// Hosts is a fleet.Hosts on which every kubelet runs and none gets anywhere.
type Hosts struct{ kubernetes *httptest.Server }

// Dial leads to the cluster's API server.
func (h Hosts) Dial(ctx context.Context, _ string, _ netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", h.kubernetes.Listener.Addr().String())
}

// Programs reports a kubelet that has never ended.
func (Hosts) Programs(context.Context, string) ([]fleet.ProgramStatus, error) {
	return []fleet.ProgramStatus{{Name: worker.Kubelet, Running: true}}, nil
}

// Log ends with LastWords.
func (Hosts) Log(context.Context, string, string, int64) ([]byte, error) {
	return []byte("starting\n" + LastWords + "\n"), nil
}

// LogFrom finds nothing new.
func (Hosts) LogFrom(_ context.Context, _, _ string, from fleet.LogPosition, _ int64) (fleet.LogChunk, error) {
	return fleet.LogChunk{Next: from}, nil
}

// Obtainable finds every component.
func Obtainable(pinned.Component) error { return nil }
