package node_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	stssdk "github.com/aws/aws-sdk-go-v2/service/sts"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/node"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var must = check.OK

func start(t *testing.T) *nodetest.Server {
	s := nodetest.New(t)
	s.Serve(t, cluster.Hooks{})
	return s
}

// launch starts an instance whose user data names a cluster.
func launch(t *testing.T, s *nodetest.Server, clusterName, subnetID string) error {
	userData, err := node.MergeUserData("", "", cluster.Cluster{Name: clusterName}, node.Registration{Labels: map[string]string{node.GroupLabel: "blue"}})
	must(t, err)
	template := s.Template(t, api.RandomHex(8), ec2.TemplateData{UserData: userData, InstanceProfile: "nodes"})
	return s.Try(t, func(c *api.Call) error {
		_, err := s.IAM.PutServiceInstanceProfile(c, "nodes", s.NodeRole)
		if err == nil {
			_, err = s.EC2.Launch(c, ec2.LaunchRequest{TemplateID: template.ID, Version: 1, SubnetID: subnetID})
		}
		return err
	})
}

func launchWorker(t *testing.T, s *nodetest.Server) node.Worker {
	must(t, launch(t, s, "demo", s.Cluster.SubnetIDs[0]))
	return s.AwaitWorkers(t, 1)[0]
}

func TestInstanceBootsAsItsClustersWorker(t *testing.T) {
	s := start(t)
	w := launchWorker(t, s)
	if w.Nodegroup != "blue" || !strings.HasPrefix(w.NodeName, "ip-10-0-1-4.") {
		t.Errorf("the worker is %+v", w)
	}
	spec := storetest.Load(t, s.DB, func(tx *store.Tx) (fleet.Spec, error) { return fleet.GetSpec(tx, w.ID) })
	var text strings.Builder
	for _, f := range spec.Files {
		text.Write(f.Content)
	}
	for _, p := range spec.Programs {
		text.WriteString(strings.Join(p.Args, " "))
	}
	zone := testenv.Region + "a"
	for _, want := range []string{
		"aws:///" + zone + "/" + w.ID, `"maxPods": 17`, "10.0.2.4\t" + s.Cluster.InternalHost(),
		"node.kubernetes.io/instance-type=t3.medium", "topology.kubernetes.io/zone=" + zone, node.GroupLabel + "=blue",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the machine's spec lacks %q", want)
		}
	}
}

func TestOnlyTheFirstTwoWorkersFetchCoreDNSAhead(t *testing.T) {
	check.Equal(t, fetchingCoreDNS(t, start(t)), 2)
}

func TestNoWorkerFetchesACoreDNSThatIsNotInstalled(t *testing.T) {
	s := nodetest.New(t)
	s.Missing = pinned.Default().CoreDNS()
	s.Serve(t, cluster.Hooks{})
	check.Equal(t, fetchingCoreDNS(t, s), 0)
}

// fetchingCoreDNS launches three workers, and counts those that fetch its image as they boot.
func fetchingCoreDNS(t *testing.T, s *nodetest.Server) (fetching int) {
	for range 3 {
		must(t, launch(t, s, "demo", s.Cluster.SubnetIDs[0]))
	}
	for _, w := range s.AwaitWorkers(t, 3) {
		spec := storetest.Load(t, s.DB, func(tx *store.Tx) (fleet.Spec, error) { return fleet.GetSpec(tx, w.ID) })
		for _, p := range spec.Programs {
			fetching += strings.Count(strings.Join(p.Args, " "), "/coredns:")
		}
	}
	return fetching
}

func TestInstanceThatCouldNotJoinIsNotLaunched(t *testing.T) {
	s := start(t)
	network := ec2test.NewClient(t, s.Root(t))
	for want, err := range map[string]error{
		"no such cluster": launch(t, s, "other", s.Cluster.SubnetIDs[0]),
		"cannot reach":    launch(t, s, "demo", network.Subnet(network.VPC("10.0.0.0/16"), "10.0.1.0/24", "a")),
	} {
		if !api.InvalidParameter.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal that says %q", err, want)
		}
	}
}

func credentials(t *testing.T, s *nodetest.Server, machineID string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	node.New(s.Nodes).ServeCredentials(answer, httptest.NewRequestWithContext(t.Context(), http.MethodPost, nodetoken.Path, nil), fleet.Machine{ID: machineID})
	return answer
}

func TestCredentialsAreTheInstanceRolesWhileItIsTrusted(t *testing.T) {
	s := start(t)
	w := launchWorker(t, s)
	var keys nodetoken.Credentials
	must(t, json.Unmarshal(credentials(t, s, w.ID).Body.Bytes(), &keys))
	caller, err := stssdk.NewFromConfig(s.Config(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)).GetCallerIdentity(t.Context(), nil)
	must(t, err)
	if !strings.HasSuffix(*caller.Arn, ":assumed-role/node/"+w.ID) {
		t.Errorf("the instance is %s", *caller.Arn)
	}

	refused := func(machineID, words string) {
		t.Helper()
		if answer := credentials(t, s, machineID); answer.Code != http.StatusForbidden || !strings.Contains(answer.Body.String(), words) {
			t.Errorf("got %d %s, want a refusal that says %q", answer.Code, answer.Body, words)
		}
	}
	refused("w-1", "no EC2 instance")
	_, err = iamsdk.NewFromConfig(s.Root(t)).UpdateAssumeRolePolicy(t.Context(), &iamsdk.UpdateAssumeRolePolicyInput{
		RoleName: new("node"), PolicyDocument: new(iamtest.Trusting("Service", "eks.amazonaws.com")),
	})
	must(t, err)
	refused(w.ID, "sts:AssumeRole")
	s.Do(t, func(c *api.Call) error { return s.IAM.DeleteServiceInstanceProfile(c, "nodes") })
	refused(w.ID, "is gone")
	must(t, launch(t, s, "demo", s.Cluster.SubnetIDs[0]))
	refused(w.ID, "is gone")
}

func TestNodeAndCertificatesEndWithTheInstance(t *testing.T) {
	s := start(t)
	s.Execute(t)
	w := launchWorker(t, s)
	s.Join(t, w)
	_, err := client.Nodes.In(s.Kube, "").Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "virtual"}})
	must(t, err)
	expectVerdict := func(name string, want certificatesv1.RequestConditionType) {
		t.Helper()
		requests := client.SigningRequests.In(s.Kube, "")
		_, err := requests.Create(t.Context(), &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: node.ServingRequest(t, w, nil)})
		must(t, err)
		ec2test.Await(t, want, func() (got certificatesv1.RequestConditionType) {
			request, err := requests.Get(t.Context(), name)
			must(t, err)
			for _, condition := range request.Status.Conditions {
				got += condition.Type
			}
			return got
		})
	}
	expectVerdict("alive", certificatesv1.CertificateApproved)
	if nodes := s.ListNodes(t); len(nodes) != 2 {
		t.Fatalf("%d nodes are left while the instance runs", len(nodes))
	}
	s.Do(t, func(c *api.Call) error { return s.EC2.Terminate(c, w.ID) })
	expectVerdict("terminated", certificatesv1.CertificateDenied)
	if nodes := s.ListNodes(t); len(nodes) != 1 || nodes[0].Name != "virtual" {
		t.Errorf("%d nodes are left, want only the one that is no instance", len(nodes))
	}
}

func TestBootstrapWorkerIsReplacedAndFreesItsAddresses(t *testing.T) {
	s := start(t)
	s.Nodes.BootstrapWorker = true
	s.Execute(t)
	destroy := func(w node.Worker) {
		storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.SetDesire(tx, w.ID, fleet.Destroy) })
		s.Sweep(t)
	}
	first := s.AwaitWorkers(t, 1)[0]
	s.Join(t, first)
	destroy(first)
	second := s.AwaitWorkers(t, 1)[0]
	network := ec2test.NewClient(t, s.Root(t))
	instances := network.Call("DescribeInstances").Get("reservationSet/item/instancesSet/item/instanceId")
	if second.ID == first.ID || second.Nodegroup != "" || len(s.ListNodes(t)) > 0 || instances != "" {
		t.Errorf("after %+v came %+v, with %d nodes and the instances %q", first, second, len(s.ListNodes(t)), instances)
	}

	free := func() string {
		return network.Call("DescribeSubnets", "SubnetId.1="+s.Cluster.SubnetIDs[0]).Get("subnetSet/item/availableIpAddressCount")
	}
	ec2test.Await(t, "202", free)
	s.SetStatus(t, cluster.Deleting)
	destroy(second)
	ec2test.Await(t, "251", free)
}
