package e2e

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

// The steps share one cluster and run in order.
func TestTheNetworkIsEnforced(t *testing.T) {
	outside, l := serveOutside(t), newVPCLab(t)
	l.run(t, "a node without a route cannot join", nodeWithoutRouteFails)

	l.updateVPCConfig(types.UpdateTypeEndpointAccessUpdate, types.VpcConfigRequest{EndpointPrivateAccess: new(true)})
	l.BeginNodegroup("public", 1, inSubnet(l.publicSubnet))
	l.CreateNodegroup("private", 1, inSubnet(l.privateSubnet))
	l.AwaitNodegroup("public")
	l.LoadApp()
	l.public, l.private = l.probe("public"), l.probe("private")

	l.run(t, "security groups", groupsFilterPackets)
	l.run(t, "ACLs", aclsFilterPackets)
	l.run(t, "the AWS API needs a route or an endpoint", apiNeedsAWay)
	l.run(t, "a public image needs a route", publicImagesNeedARoute)
	l.run(t, "the outside needs a NAT route", func(l vpcLab) { outsideNeedsARoute(l, outside) })
	l.run(t, "vpc exec", bastionRunsCommands)
	l.run(t, "endpoint access", endpointAccessHolds)
	l.run(t, "pasta ends with the server", func(l vpcLab) { pastaEndsWithTheServer(l, outside) })
}

func nodeWithoutRouteFails(l vpcLab) {
	l.BeginNodegroup("stranded", 1, inSubnet(l.privateSubnet))
	harness.Eventually(l.t, "the worker to run", func() error {
		running := 0
		for _, m := range l.Machines() {
			running += strings.Count(m.Phase, "running")
		}
		return harness.Equal(running, 2)
	})
	harness.Eventually(l.t, "its kubelet to meet silence", func() error {
		for _, m := range l.Machines() {
			if m.Kind == "worker" && strings.Contains(l.Slipway("machine", "logs", m.ID, "kubelet"), "Failed to connect to apiserver") {
				return nil
			}
		}
		return errors.New("it has not tried to connect")
	})
	l.Slipway("clock", "advance", "16m")
	harness.Eventually(l.t, "the node group to fail", func() error {
		return harness.Equal(l.Nodegroup("stranded").Status, types.NodegroupStatusCreateFailed)
	})
	issue := l.Nodegroup("stranded").Health.Issues[0]
	l.says(string(issue.Code)+*issue.Message, "NodeCreationFailure", l.privateTable+" of "+l.privateSubnet+" has no route", "endpointPrivateAccess")
	l.AwaitNodes(0)
	l.DeleteNodegroup("stranded")
}

func groupsFilterPackets(l vpcLab) {
	target := "http://" + l.private.Status.PodIP + ":8080"
	why := []string{"why", "--from", l.public.Status.PodIP, "--to", l.private.Status.PodIP, "--port", "8080"}
	rule := func(action, protocol, port string) {
		const p = "IpPermissions.1."
		l.ec2(action+"SecurityGroupIngress", "GroupId="+l.group, p+"IpProtocol="+protocol, p+"FromPort="+port, p+"ToPort="+port, p+"Groups.1.GroupId="+l.group)
	}
	l.awaitReached(l.public, target)
	l.says(l.Slipway(why...), "is allowed")

	rule("Authorize", "tcp", "443")
	rule("Authorize", "tcp", "10250")
	rule("Revoke", "-1", "-1")
	l.awaitBlocked(l.public, target)
	l.says(l.Slipway(why...), "is blocked", "add an inbound rule to "+l.group+" for tcp port 8080 from "+l.group)

	rule("Revoke", "tcp", "10250")
	harness.Eventually(l.t, "the API server to lose the kubelet", func() error {
		return harness.Equal(l.Command("/usr/bin/timeout", "3", "kubectl", "--kubeconfig", l.Kubeconfig(), "exec", "public", "--", harness.AppPath, "env").Try().Code, 124)
	})
	rule("Authorize", "-1", "-1")
	l.awaitReached(l.public, target)
}

func aclsFilterPackets(l vpcLab) {
	acl := l.ec2("DescribeNetworkAcls", "Filter.1.Name=vpc-id", "Filter.1.Value.1="+l.vpc).ACL
	entry, target := []string{"NetworkAclId=" + acl, "Egress=false", "RuleNumber=50"}, "http://"+l.private.Status.PodIP+":8080"
	l.ec2("CreateNetworkAclEntry", append(entry, "RuleAction=deny", "Protocol=6", "CidrBlock=10.0.0.0/16", "PortRange.From=8080", "PortRange.To=8080")...)
	l.awaitBlocked(l.public, target)
	l.says(l.Slipway("why", "--from", l.public.Status.PodIP, "--to", l.private.Status.PodIP, "--port", "8080"), "inbound entry 50 of "+acl)
	l.ec2("DeleteNetworkAclEntry", entry...)
	l.awaitReached(l.public, target)
}

func apiNeedsAWay(l vpcLab) {
	// The call takes no signature, and STS refuses it for what it lacks.
	const call, arrived = "https://169.254.1.1/?Action=AssumeRoleWithWebIdentity&Version=2011-06-15", "is required"
	l.says(l.get(l.public, call).Try().Stdout, arrived)
	l.says(l.get(l.private, call).Try().Stdout, "NetworkUnreachable", l.privateTable, "VPC endpoint for sts")
	l.says(l.Slipway("why"), l.privateTable)
	l.ec2("ModifyVpcAttribute", "VpcId="+l.vpc, "EnableDnsHostnames.Value=true")
	l.ec2("CreateVpcEndpoint", "VpcId="+l.vpc, "VpcEndpointType=Interface", "ServiceName=com.amazonaws.us-east-1.sts", "SubnetId.1="+l.privateSubnet, "SecurityGroupId.1="+l.group)
	l.says(l.get(l.private, call).Try().Stdout, arrived)
}

func publicImagesNeedARoute(l vpcLab) {
	l.Kubectl("run", "pulling", "--image=registry.example.test/app:v1", `--overrides={"spec":{"nodeName":"`+l.private.Spec.NodeName+`"}}`)
	harness.Eventually(l.t, "an event that names the route", func() error {
		events := l.Kubectl("get", "events", "--field-selector=involvedObject.name=pulling", "-o", "jsonpath={..message}")
		if !strings.Contains(events, l.privateTable+" of "+l.privateSubnet+" has no route") {
			return errors.New(events)
		}
		return nil
	})
	l.Kubectl("delete", "pod", "pulling", "--wait=false")
}

func outsideNeedsARoute(l vpcLab, outside string) {
	l.awaitReached(l.public, outside)
	nat := l.ec2("CreateNatGateway", "SubnetId="+l.publicSubnet, "AllocationId="+l.ec2("AllocateAddress").Allocation).NAT
	l.awaitBlocked(l.private, outside)
	l.says(l.Slipway("why", "--from", l.private.Status.PodIP, "--to", harness.OutsideAddress, "--port", "80"), l.privateTable, "has no route")
	l.ec2("CreateRoute", "RouteTableId="+l.privateTable, "DestinationCidrBlock=0.0.0.0/0", "NatGatewayId="+nat)
	l.awaitReached(l.private, outside)
	l.says(l.inVPC("testapp", "get", outside).Must(), "outside")
}

func bastionRunsCommands(l vpcLab) {
	l.Kubectl("expose", "pod", "private", "--type=NodePort", "--port=8080")
	nodePort := strings.TrimSpace(l.Kubectl("get", "service", "private", "-o", "jsonpath={.spec.ports[0].nodePort}"))
	for _, address := range []string{l.private.Status.PodIP + ":8080", l.private.Status.HostIP + ":8088", l.public.Status.HostIP + ":" + nodePort, l.private.Spec.NodeName + ":8088"} {
		harness.Eventually(l.t, "an answer from "+address, func() error {
			return harness.Equal(l.inVPC("testapp", "get", "http://"+address).Try().Stdout, "private\n")
		})
	}
	l.says(l.inVPC("testapp", "get", l.Getenv("AWS_ENDPOINT_URL")+"/healthz").Must(), "ok")

	result := l.inVPC("/bin/sh", "-c", "cat; echo complaint >&2; exit 7").WithStdin("input").Try()
	harness.Check(l.t, harness.Equal(fmt.Sprintf("%d %s %s", result.Code, result.Stdout, result.Stderr), "7 input complaint\n"))
	l.Command("slipway", "vpc", "exec", "vpc-0", "--", "/bin/true").MustFail(`no VPC or cluster "vpc-0"`)

	p := l.inVPC("/bin/sh", "-c", `trap 'exit 9' TERM; echo ready; while sleep 0.1; do :; done`).Background()
	harness.Eventually(l.t, "the command to start", func() error { return harness.Equal(p.Stdout(), "ready\n") })
	p.Signal(syscall.SIGTERM)
	harness.Check(l.t, harness.Equal(p.Wait().Code, 9))
	harness.Eventually(l.t, "the earlier bastions' addresses to be free", func() error {
		return harness.Equal(strings.Contains(l.inVPC("/bin/cat", "/proc/self/net/fib_trie").Must(), "169.254.3.1\n"), true)
	})
}

func endpointAccessHolds(l vpcLab) {
	handshake := func(from string) error {
		dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
		conn, err := tls.DialWithDialer(dialer, "tcp", strings.TrimPrefix(*l.Describe().Endpoint, "https://"), &tls.Config{InsecureSkipVerify: true})
		if err != nil {
			return err
		}
		return conn.Close()
	}
	awaitRefusal := func(from string, words ...string) {
		harness.Eventually(l.t, "`slipway why` to explain the refusal of "+from, func() error {
			return harness.Equal(handshake(from) != nil && strings.Contains(l.Slipway("why"), words[0]), true)
		})
		l.says(l.Slipway("why"), words...)
	}
	change := func(config types.VpcConfigRequest) { l.updateVPCConfig(types.UpdateTypeEndpointAccessUpdate, config) }

	harness.Check(l.t, handshake(harness.OutsideAddress))
	change(types.VpcConfigRequest{PublicAccessCidrs: []string{"192.0.2.0/24"}})
	awaitRefusal(harness.OutsideAddress, "not in the publicAccessCidrs", harness.OutsideAddress+"/32")
	harness.Check(l.t, handshake("127.0.0.1"))

	kubeconfig := l.Kubeconfig()
	change(types.VpcConfigRequest{EndpointPublicAccess: new(false)})
	awaitRefusal("127.0.0.1", "only a private endpoint", "slipway vpc exec "+l.vpc)
	l.says(l.inVPC("kubectl", "--kubeconfig", kubeconfig, "get", "nodes").Must(), l.private.Spec.NodeName)

	change(types.VpcConfigRequest{EndpointPublicAccess: new(true), PublicAccessCidrs: []string{harness.OutsideAddress + "/32"}})
	harness.Eventually(l.t, "the listed caller to get in", func() error { return handshake(harness.OutsideAddress) })
}

func pastaEndsWithTheServer(l vpcLab, outside string) {
	awaitEnd := func(end func()) {
		running := pastaOf(l.Process().PID())
		harness.Check(l.t, harness.Equal(len(running), 1))
		end()
		harness.Eventually(l.t, "pasta to end", func() error {
			status, _ := os.ReadFile(running[0] + "/status")
			return harness.Equal(len(status) == 0 || strings.Contains(string(status), "zombie"), true)
		})
	}
	awaitEnd(l.Kill)
	l.Restart()
	l.awaitReached(l.private, outside)

	awaitEnd(l.Stop)
	l.Serve("--offline")
	harness.Eventually(l.t, "an offline server to let nothing out", func() error {
		return harness.Equal(strings.Contains(l.get(l.public, outside).Try().Stderr, "unreachable"), true)
	})
	l.says(l.Slipway("why", "--from", l.public.Status.PodIP, "--to", harness.OutsideAddress, "--port", "80"), "--offline")
}
