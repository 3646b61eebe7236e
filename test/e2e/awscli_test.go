package e2e

import (
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/test/harness"
)

var subnetOfZone = map[string]netip.Prefix{
	"us-east-1a": netip.MustParsePrefix("10.42.1.0/24"),
	"us-east-1b": netip.MustParsePrefix("10.42.2.0/24"),
}

func TestAWSCLIBuildsAWorkingCluster(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	subnets := networkByCLI(s)
	clusterRole := roleByCLI(s, "cluster", "eks.amazonaws.com", "AmazonEKSClusterPolicy")
	s.AWS("eks", "create-cluster", "--name", "shop", "--kubernetes-version", "1.33", "--role-arn", clusterRole,
		"--resources-vpc-config", "subnetIds="+strings.Join(subnets, ","))
	nodeRole := roleByCLI(s, "node", "ec2.amazonaws.com", "AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly")
	c := s.Cluster("shop")
	c.AwaitActive()
	s.AWS(append([]string{"eks", "create-nodegroup", "--cluster-name", "shop", "--nodegroup-name", "workers", "--node-role", nodeRole,
		"--scaling-config", "minSize=2,maxSize=2,desiredSize=2", "--subnets"}, subnets...)...)
	s.AWS("eks", "update-kubeconfig", "--name", "shop")
	c.AwaitNodegroup("workers")
	s.AWS("eks", "wait", "nodegroup-active", "--cluster-name", "shop", "--nodegroup-name", "workers")

	// This kubectl goes by the kubeconfig that the AWS CLI wrote, and so by `aws eks get-token`.
	kubectl := func(args ...string) *harness.Cmd {
		return s.Command("kubectl", args...).WithEnv("KUBECONFIG=" + filepath.Join(s.Home, ".kube", "config"))
	}
	requireContains(t, "/version", kubectl("get", "--raw", "/version").Must(), `"gitVersion": "v1.33.`)
	s.LoadApp()
	kubectl("apply", "-f", "-").WithStdin(harness.AppManifest("web", 2)).Must()
	pods := c.AwaitPods("default", "app=web", 2)
	requirePodsInTheirSubnets(t, c.AwaitNodes(2), pods)

	from, to := pods[0], pods[1]
	if got := kubectl("exec", from.Name, "--", harness.AppPath, "get", "http://"+to.Status.PodIP+":8080/by-address").Must(); got != to.Name {
		t.Errorf("the address of %s is answered by %q", to.Name, got)
	}
	requireContains(t, "the pod's log", kubectl("logs", to.Name).Must(), "GET /by-address from "+from.Status.PodIP+":")
	harness.Eventually(t, "the Service's name to lead to the other node", func() error {
		result := c.Exec("default", from.Name, "get", "http://web").Try()
		return errors.Join(result.Err(), harness.Equal(strings.TrimSpace(result.Stdout), to.Name))
	})

	forward := kubectl("port-forward", "--address", "127.0.0.1", to.Name, ":8080").Background()
	var address string
	harness.Eventually(t, "port-forward to listen", func() error {
		if address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(forward.Stdout()); address == "" {
			return fmt.Errorf("it says %q", forward.Stderr())
		}
		return nil
	})
	if got := s.Command("testapp", "get", "http://"+address).Must(); got != to.Name {
		t.Errorf("the forward to %s is answered by %q", to.Name, got)
	}
}

func networkByCLI(s *harness.Server) (subnets []string) {
	ec2 := func(query string, args ...string) string {
		return s.AWS(append([]string{"--output", "text", "--query", query, "ec2"}, args...)...)
	}
	vpc := ec2("Vpc.VpcId", "create-vpc", "--cidr-block", "10.42.0.0/16")
	gateway := ec2("InternetGateway.InternetGatewayId", "create-internet-gateway")
	s.AWS("ec2", "attach-internet-gateway", "--vpc-id", vpc, "--internet-gateway-id", gateway)
	table := ec2("RouteTables[0].RouteTableId", "describe-route-tables", "--filters", "Name=vpc-id,Values="+vpc)
	s.AWS("ec2", "create-route", "--route-table-id", table, "--destination-cidr-block", "0.0.0.0/0", "--gateway-id", gateway)
	for zone, block := range subnetOfZone {
		subnet := ec2("Subnet.SubnetId", "create-subnet", "--vpc-id", vpc, "--cidr-block", block.String(), "--availability-zone", zone)
		s.AWS("ec2", "modify-subnet-attribute", "--subnet-id", subnet, "--map-public-ip-on-launch")
		subnets = append(subnets, subnet)
	}
	return subnets
}

func roleByCLI(s *harness.Server, name, service string, policies ...string) (arn string) {
	arn = s.AWS("iam", "create-role", "--role-name", name, "--assume-role-policy-document", harness.TrustPolicy(service), "--query", "Role.Arn", "--output", "text")
	for _, policy := range policies {
		s.AWS("iam", "attach-role-policy", "--role-name", name, "--policy-arn", "arn:aws:iam::aws:policy/"+policy)
	}
	return arn
}

func requirePodsInTheirSubnets(t *testing.T, nodes []corev1.Node, pods []corev1.Pod) {
	t.Helper()
	if pods[0].Spec.NodeName == pods[1].Spec.NodeName {
		t.Fatalf("both pods are on %s", pods[0].Spec.NodeName)
	}
	zoneOf := map[string]string{}
	for _, node := range nodes {
		zoneOf[node.Name] = node.Labels[corev1.LabelTopologyZone]
	}
	for _, pod := range pods {
		zone := zoneOf[pod.Spec.NodeName]
		if !subnetOfZone[zone].Contains(netip.MustParseAddr(pod.Status.PodIP)) {
			t.Errorf("pod %s has %s in zone %q, outside %s", pod.Name, pod.Status.PodIP, zone, subnetOfZone[zone])
		}
	}
}
