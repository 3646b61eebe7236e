package server

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/image"
	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/service/autoscaling"
	"github.com/slipway-k8s/slipway/internal/service/cloudcontrol"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation"
	"github.com/slipway-k8s/slipway/internal/service/cloudtrail"
	"github.com/slipway-k8s/slipway/internal/service/cloudwatch"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ecr"
	"github.com/slipway-k8s/slipway/internal/service/eks"
	"github.com/slipway-k8s/slipway/internal/service/eks/access"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon"
	"github.com/slipway-k8s/slipway/internal/service/eks/admission"
	"github.com/slipway-k8s/slipway/internal/service/eks/cloudcontroller"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/controllog"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/service/eks/fargate"
	"github.com/slipway-k8s/slipway/internal/service/eks/issuer"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/eks/nodegroup"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
	"github.com/slipway-k8s/slipway/internal/service/elb"
	"github.com/slipway-k8s/slipway/internal/service/elbv2"
	"github.com/slipway-k8s/slipway/internal/service/eventbridge"
	"github.com/slipway-k8s/slipway/internal/service/guardduty"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/kms"
	"github.com/slipway-k8s/slipway/internal/service/logs"
	"github.com/slipway-k8s/slipway/internal/service/pricing"
	"github.com/slipway-k8s/slipway/internal/service/s3"
	"github.com/slipway-k8s/slipway/internal/service/sqs"
	"github.com/slipway-k8s/slipway/internal/service/ssm"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/service/teardown"
	"github.com/slipway-k8s/slipway/internal/store"
)

// leaseDuration is how long a host may be silent before another takes its clusters.
const leaseDuration = 8 * time.Second

// schemas lists every package's tables, each after those that it refers to.
func schemas() []store.Schema {
	return []store.Schema{
		s3.Schema, cloudtrail.Schema,
		sqs.Schema, eventbridge.Schema, cloudwatch.Schema,
		api.Schema, journal.Schema, reconcile.Schema, fleet.Schema, blobstore.Schema,
		iam.Schema, kms.Schema, ec2.Schema, autoscaling.Schema, ssm.Schema, ecr.Schema, logs.Schema, guardduty.Schema,
		eksapi.Schema, cluster.Schema, access.Schema, node.Schema, nodegroup.Schema, fargate.Schema, addon.Schema, podidentity.Schema,
		elb.Schema, elbv2.Schema, cloudcontroller.Schema,
		cloudformation.Schema, cloudcontrol.Schema, console.Schema,
	}
}

// services is everything that the server runs.
type services struct {
	journal *journal.Journal
	agent   *agent.Agent
	images  *image.Store
	gateway *gateway.Gateway
	calls   api.Calls
	booter  node.Booter

	iam     *iam.Service
	sts     *sts.Service
	kms     *kms.Service
	ec2     *ec2.Service
	scaling *autoscaling.Service
	ecr     *ecr.Service
	logs    *logs.Service

	templates cloudformation.Objects
	teardown  *teardown.Service

	events *eventbridge.Service

	clusters   *cluster.Service
	nodegroups *nodegroup.Service

	clients *executor.Clients
	access  *access.Service
	nodes   *node.Service
	fargate *fargate.Service

	issuers     *issuer.Service
	podIdentity *podidentity.Service
	admission   *admission.Webhook
	controlLogs *controllog.Service

	apis  []api.Service
	loops []func(context.Context)
}

// wire makes the services from the bottom up. It starts nothing.
func (s *server) wire(ctx context.Context) (err error) {
	s.journal = journal.New(s.db, s.Log)
	for _, step := range []func() error{s.wireHost, s.wireIdentity, s.wireEvents, s.wireCompute, s.wireLogs, s.wireEKS} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := s.wireTrail(); err != nil {
		return err
	}
	if err := s.wireECR(ctx); err != nil {
		return err
	}
	s.wireTeardown()
	s.wireCloudFormation()
	s.gateway, err = gateway.New(gateway.Config{
		DB: s.db, Now: s.clock.Now, Identities: s.iam, Journal: s.journal, Log: s.Log, Services: s.apis,
		Forwards: s.Forwards, SpoolDir: s.dir.File(datadir.Registry),
	})
	return err
}

func (s *server) wireHost() (err error) {
	s.agent = agent.New(agent.Config{
		DB: s.db, Dir: s.dir.Path, InstallationID: s.installation.id, Components: s.Components, Log: s.Log,
		ServerCA: s.installation.ca.Cert, ListenHost: s.installation.listening.Addr().String(), ServeNetwork: s.serveNetwork,
		Offline: s.Offline, Refused: s.noteRefusedCaller,
		Host: s.installation.host, Key: s.installation.hostKey, Holder: s.holder,
	})
	s.installation.peers = s.agent.Peers
	s.clients = executor.NewClients(s.db, s.agent, cluster.Directory{})
	s.booter.Trust, s.booter.Installed = s.podTrust(), s.Components.Has
	if s.booter.Host, err = worker.MeasureHost(); err != nil {
		return err
	}
	s.booter.RegistryHosts = s.installation.registryHosts()
	s.images, err = image.Open(image.Options{
		Dir: s.dir.File(datadir.Images), Cache: s.Components,
		Pulls: pullcache.Options{Offline: s.Offline, Registries: s.Registries, Proxy: s.Proxy, Log: s.Log},
	})
	return err
}

func (s *server) wireIdentity() error {
	s.issuers = s.newIssuers()
	s.iam = iam.New(iam.Config{Thumbprinter: s.issuers, IssuerAddress: s.installation.publicAddress()})
	s.sts = sts.New(sts.Config{IAM: s.iam, Issuers: s.issuers, DB: s.db})
	s.calls = api.Calls{Authorizer: s.iam.Background(), Now: s.clock.Now}
	s.kms = kms.New(s.iam)
	s.apis = append(s.apis, s.iam.API(), s.sts.API(), s.kms.API())
	return nil
}

func (s *server) wireCompute() error {
	s.ec2 = ec2.New(ec2.Config{DB: s.db, Events: s.events, Clock: s.clock, Log: s.Log, Booter: s.booter, Profiles: s.iam})
	s.scaling = autoscaling.New(autoscaling.Config{DB: s.db, Clock: s.clock, Log: s.Log, Calls: s.calls, EC2: s.ec2, IAM: s.iam})
	s.iam.GuardServiceLinkedRole(autoscaling.Principal, s.scaling.RoleUsers)
	s.apis = append(s.apis, s.ec2.API(), s.scaling.API(), ssm.API(), pricing.API())
	s.wireDisks()
	s.wireBalancers()
	s.loops = append(s.loops, s.ec2.Run, s.scaling.Run)
	return nil
}

func (s *server) wireEKS() error {
	s.access = access.New(access.Config{
		DB: s.db, Clock: s.clock, Log: s.Log, Journal: s.journal, Authenticated: s.controlLogs.Authenticated,
		IAM: s.iam, Instances: s.ec2, Clients: s.clients, OwnHost: s.installation.ownHost, Offline: s.Offline,
	})
	s.fargate = fargate.New(fargate.Config{
		Events: s.events,
		DB:     s.db, Clock: s.clock, Calls: s.calls, IAM: s.iam, Sessions: s.sts, EC2: s.ec2, Access: s.access, Booter: s.booter,
	})
	s.nodes = node.New(node.Config{
		DB: s.db, Log: s.Log, Calls: s.calls, EC2: s.ec2, IAM: s.iam, Sessions: s.sts,
		Booter: s.booter, Fargate: s.fargate, BootstrapWorker: s.BootstrapWorker,
	})
	nodegroups := nodegroup.New(nodegroup.Config{
		Clock: s.clock, Calls: s.calls, Hosts: s.agent, Obtainable: s.Components.Obtainable,
		IAM: s.iam, Sessions: s.sts, EC2: s.ec2, Scaling: s.scaling, Access: s.access,
	})
	webhook := s.wirePodCredentials()
	addons, err := addon.New(addon.Config{DB: s.db, Clock: s.clock, Log: s.Log, BundleDir: s.AddonDir, Associations: s.podIdentity})
	if err != nil {
		return err
	}
	clusters := cluster.New(cluster.Config{
		DB: s.db, Log: s.Log, Spares: s.Spares, Notes: s.Components,
		Calls: s.calls, Network: s.ec2, Sessions: s.sts, Keys: s.kms, Hosts: s.agent, Obtainable: s.Components.Obtainable,
		PublicHost: s.installation.publicHost, IssuerBase: "https://" + s.installation.publicAddress(),
		Hooks:   []cluster.Hooks{cluster.LinkedRoleHooks(s.iam), s.access.Hooks(), webhook.Hooks(), nodegroups.Hooks(), s.fargate.Hooks(), addons.Hooks()},
		Clients: s.clients, Members: s.ControlPlaneMembers, Snapshots: s.Snapshots,
	})
	s.clusters, s.nodegroups = clusters, nodegroups
	s.apis = append(s.apis, eks.API(clusters, s.access, s.podIdentity, nodegroups, s.fargate, addons))
	s.loops = append(s.loops, clusters.Run, s.access.Run)
	s.wireExecutors(
		[]executor.Task{clusters.Task, s.nodes.BootstrapWorkerTask, s.cloudControllers().MachineTask, nodegroups.Task},
		[]executor.Task{s.nodes.Task, s.nodes.VacateTask, s.cloudControllers().DemandTask, s.fargate.Task, addons.Task, webhook.Task, s.controlLogs.Task, s.clusterMetrics},
	)
	return nil
}

func (s *server) wireExecutors(always, whileServing []executor.Task) {
	if s.Database != "" {
		s.loops = append(s.loops, s.holder.Beat) // nobody else can open the SQLite file to look
	}
	s.loops = append(s.loops, executor.NewManager(executor.Config{
		DB: s.db, Log: s.Log, Holder: s.holder, Clusters: cluster.Directory{}, Changed: cluster.Changed, Clients: s.clients,
		Always: always, WhileServing: whileServing,
	}).Run)
}
