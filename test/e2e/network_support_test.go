package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

// vpcLab is a cluster whose VPC has two public subnets, and a private one with an empty route table.
type vpcLab struct {
	*harness.Cluster
	t                           *testing.T
	vpc, group                  string
	publicSubnet                string
	privateSubnet, privateTable string
	public, private             corev1.Pod // one on a node of each subnet
}

func newVPCLab(t *testing.T) vpcLab {
	c := harness.Start(t, "--offline=false").CreateCluster("network")
	config := c.Describe().ResourcesVpcConfig
	l := vpcLab{Cluster: c, t: t, vpc: *config.VpcId, group: *config.ClusterSecurityGroupId, publicSubnet: config.SubnetIds[0]}
	l.privateSubnet = l.ec2("CreateSubnet", "VpcId="+l.vpc, "CidrBlock=10.0.9.0/24", "AvailabilityZone="+testenv.Region+"a").Subnet
	l.privateTable = l.ec2("CreateRouteTable", "VpcId="+l.vpc).Table
	l.ec2("AssociateRouteTable", "RouteTableId="+l.privateTable, "SubnetId="+l.privateSubnet)
	return l
}

func (l vpcLab) run(t *testing.T, name string, test func(vpcLab)) {
	t.Run(name, func(t *testing.T) {
		l.Cluster, l.t = l.With(t), t
		test(l)
	})
}

type networkIDs struct {
	Subnet     string `xml:"subnet>subnetId"`
	Table      string `xml:"routeTable>routeTableId"`
	Group      string `xml:"groupId"`
	Allocation string `xml:"allocationId"`
	NAT        string `xml:"natGateway>natGatewayId"`
	ACL        string `xml:"networkAclSet>item>networkAclId"`
}

func (l vpcLab) ec2(action string, params ...string) (ids networkIDs) {
	l.t.Helper()
	form := url.Values{}
	for _, p := range params {
		name, value, _ := strings.Cut(p, "=")
		form.Set(name, value)
	}
	l.EC2(action, form, &ids)
	return ids
}

func inSubnet(id string) func(*eks.CreateNodegroupInput) {
	return func(in *eks.CreateNodegroupInput) { in.Subnets = []string{id} }
}

func (l vpcLab) updateVPCConfig(want types.UpdateType, config types.VpcConfigRequest) {
	l.t.Helper()
	out, err := l.EKS().UpdateClusterConfig(context.Background(), &eks.UpdateClusterConfigInput{Name: &l.Name, ResourcesVpcConfig: &config})
	harness.Check(l.t, err)
	harness.Check(l.t, harness.Equal(out.Update.Type, want))
	l.AwaitActive()
}

const probeTemplate = `apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  nodeSelector: {eks.amazonaws.com/nodegroup: %[1]s}
  volumes: [{name: ca, hostPath: {path: /etc/slipway/server-ca.crt}}]
  containers:
  - name: app
    image: %[2]s
    imagePullPolicy: Never
    ports: [{containerPort: 8080, hostPort: 8088}]
    env: [{name: SSL_CERT_FILE, value: /ca.crt}]
    volumeMounts: [{name: ca, mountPath: /ca.crt}]
`

// probe runs a pod, named after a node group, on that group's node.
func (l vpcLab) probe(nodegroup string) corev1.Pod {
	l.Apply(fmt.Sprintf(probeTemplate, nodegroup, harness.AppImage))
	return l.AwaitPods("default", "app="+nodegroup, 1)[0]
}

func (l vpcLab) get(from corev1.Pod, url string) *harness.Cmd {
	return l.KubectlCommand("exec", from.Name, "--", harness.AppPath, "get", url)
}

func (l vpcLab) awaitReached(from corev1.Pod, url string) {
	l.t.Helper()
	harness.Eventually(l.t, from.Name+" to reach "+url, func() error { return l.get(from, url).Try().Err() })
}

// awaitBlocked wants the pod's own request to time out, and takes no failure of kubectl for that.
func (l vpcLab) awaitBlocked(from corev1.Pod, url string) {
	l.t.Helper()
	harness.Eventually(l.t, from.Name+" to be kept from "+url, func() error {
		if err := l.get(from, url).Try().Err(); err == nil || !strings.Contains(err.Error(), "Client.Timeout") {
			return fmt.Errorf("got %v, want a timeout", err) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func (l vpcLab) says(text string, words ...string) {
	l.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			l.t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func (l vpcLab) inVPC(program string, args ...string) *harness.Cmd {
	if !filepath.IsAbs(program) {
		program = harness.Program(l.t, program)
	}
	return l.Command("slipway", append([]string{"vpc", "exec", l.vpc, "--", program}, args...)...)
}

// serveOutside returns the URL of a server at harness.OutsideAddress.
func serveOutside(t *testing.T) string {
	harness.HoldOutsideAddress(t)
	listener, err := net.Listen("tcp", harness.OutsideAddress+":0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "outside") })) //nolint:errcheck // ends with the listener
	return "http://" + listener.Addr().String()
}

// pastaOf lists the /proc directories of the pasta processes that a process has started and that still run.
func pastaOf(pid int) (dirs []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		status, _ := os.ReadFile(file)
		if strings.HasPrefix(string(status), "Name:\tpas") && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	return dirs
}
