package ec2_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

func launch(t *testing.T, s *ec2test.Server, template ec2.Template, subnet string) (i ec2.Instance) {
	t.Helper()
	s.Do(t, func(c *api.Call) (err error) {
		i, err = s.EC2.Launch(c, ec2.LaunchRequest{TemplateID: template.ID, Version: 1, SubnetID: subnet, Spot: true, Tags: map[string]string{"team": "blue"}})
		return err
	})
	return i
}

func awaitInstance(t *testing.T, c ec2test.Client, path, want string) {
	t.Helper()
	ec2test.Await(t, want, func() string { return c.Call("DescribeInstances").Get("reservationSet/instancesSet/" + path) })
}

func expectFree(c ec2test.Client, subnet, count string) {
	c.Call("DescribeSubnets", "SubnetId.1="+subnet).Expect("subnetSet", "availableIpAddressCount="+count)
}

func TestInstanceFollowsItsMachine(t *testing.T) {
	s, c := start(t)
	profile := c.For("iam", awsclient.IAMVersion).Call("CreateInstanceProfile", "InstanceProfileName=nodes").Get("CreateInstanceProfileResult/InstanceProfile/Arn")
	vpc := c.VPC("10.0.0.0/16")
	subnet := c.Subnet(vpc, "10.0.1.0/24", "b")
	template := s.Template(t, "nodes", ec2.TemplateData{InstanceProfile: "nodes"})
	i := launch(t, s, template, subnet)

	m := storetest.Load(t, s.DB, func(tx *store.Tx) (fleet.Machine, error) { return fleet.GetMachine(tx, i.ID) })
	if m.Kind != fleet.Worker || m.Owner != ec2test.Owner || m.Network != vpc || m.Address != i.Address || len(m.PodAddresses) != 15 {
		t.Errorf("the machine is %+v", m)
	}
	c.Call("DescribeInstances", where("network-interface.addresses.private-ip-address", "10.0.1.19")...).Expect("reservationSet/instancesSet",
		"instanceId="+i.ID, "instanceState/name=pending", "privateDnsName=ip-10-0-1-4.ec2.internal", "placement/availabilityZone=us-east-1b",
		"iamInstanceProfile/arn="+profile, "instanceLifecycle=spot", "groupSet/groupName=default", "tagSet/value="+template.ID+",1,blue")
	expectFree(c, subnet, "235")

	s.Report(t, i.ID, fleet.Failed, "the host has 80 MB free")
	awaitInstance(t, c, "stateReason/message", "the host has 80 MB free")
	s.Report(t, i.ID, fleet.Running, "")
	awaitInstance(t, c, "instanceState/name", "running")
	awaitInstance(t, c, "stateReason/message", "")

	c.Refused("InvalidInstanceID.NotFound", "i-0", "TerminateInstances", "InstanceId.1="+i.ID, "InstanceId.2=i-0")
	c.Call("TerminateInstances", "InstanceId.1="+i.ID).Expect("instancesSet", "previousState/code=16", "currentState/name=shutting-down")
	c.Refused("DependencyViolation", i.ID, "DeleteSubnet", "SubnetId="+subnet)
	expectFree(c, subnet, "235")

	s.ReportDestroyed(t, i.ID)
	awaitInstance(t, c, "instanceState/name", "terminated")
	c.Call("DescribeInstances").Expect("reservationSet/instancesSet", "privateIpAddress=", "stateReason/code=Client.UserInitiatedShutdown")
	expectFree(c, subnet, "251")

	if err := s.Clock.Advance(t.Context(), time.Hour); err != nil {
		t.Fatal(err)
	}
	awaitInstance(t, c, "instanceId", "")
	c.Call("DescribeTags").Expect("tagSet", "key=")
	s.Do(t, func(c *api.Call) error { return s.EC2.Terminate(c, i.ID) })
	if next := launch(t, s, template, subnet); next.Address.String() != "10.0.1.20" {
		t.Errorf("the next instance has %s, want the first address never used", next.Address)
	}
}

func TestDestroyingAMachineTerminatesItsInstance(t *testing.T) {
	s, c := start(t)
	i := launch(t, s, s.Template(t, "nodes", ec2.TemplateData{}), c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "a"))
	storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.SetDesire(tx, i.ID, fleet.Destroy) })
	awaitInstance(t, c, "instanceState/name", "shutting-down")
	s.ReportDestroyed(t, i.ID)
	awaitInstance(t, c, "instanceState/name", "terminated")
	awaitInstance(t, c, "stateReason/code", "Server.InternalError")
}

func TestHostWithoutRoomIsInsufficientCapacity(t *testing.T) {
	s, c := start(t)
	i := launch(t, s, s.Template(t, "nodes", ec2.TemplateData{}), c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "a"))
	s.Report(t, i.ID, fleet.Failed, fleet.NoCapacity+": 7 PIDs are free")
	awaitInstance(t, c, "stateReason/code", "Server.InsufficientInstanceCapacity")
	awaitInstance(t, c, "stateReason/message", fleet.NoCapacity+": 7 PIDs are free")
}

func TestRefusedLaunchWritesNothing(t *testing.T) {
	s, c := start(t)
	subnet := c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/27", "a")
	for want, data := range map[string]ec2.TemplateData{
		"InsufficientFreeAddressesInSubnet.*28 are needed, and 27": {InstanceType: "m5.large"},
		"InvalidInstanceType.*z9.huge":                             {InstanceType: "z9.huge"},
		"InvalidParameterValue.*'arm64'":                           {InstanceType: "t4g.small"},
		"InvalidAMIID.NotFound.*ami-0":                             {ImageID: "ami-0"},
		"InvalidParameterValue.*absent":                            {InstanceProfile: "absent"},
		"InvalidGroup.NotFound.*sg-0":                              {GroupIDs: []string{"sg-0"}},
		"ValidationError.*names no cluster":                        {UserData: ec2test.Unbootable},
	} {
		template := s.Template(t, want, data)
		code, words, _ := strings.Cut(want, ".*")
		s.Do(t, func(c *api.Call) error {
			_, err := s.EC2.Launch(c, ec2.LaunchRequest{TemplateID: template.ID, Version: 1, SubnetID: subnet})
			expectRefusal(t, err, api.Code{Name: code, Status: 400}, words)
			return nil // commits whatever the launch left
		})
	}
	expectFree(c, subnet, "27")
	c.Call("DescribeInstances").Expect("reservationSet", "reservationId=")
}

func TestConcurrentLaunchesShareNoAddress(t *testing.T) {
	s, c := start(t)
	request := ec2.LaunchRequest{TemplateID: s.Template(t, "nodes", ec2.TemplateData{}).ID, Version: 1, SubnetID: c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "a")}
	var launches errgroup.Group
	for range 6 {
		launches.Go(func() error {
			return s.Try(t, func(c *api.Call) error {
				_, err := s.EC2.Launch(c, request)
				return err
			})
		})
	}
	if err := launches.Wait(); err != nil {
		t.Fatal(err)
	}
	var addresses []netip.Addr
	for _, m := range storetest.Load(t, s.DB, fleet.Machines) {
		addresses = append(append(addresses, m.Address), m.PodAddresses...)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	if distinct := len(slices.Compact(addresses)); distinct != 6*16 {
		t.Errorf("%d distinct addresses, want 96", distinct)
	}
}

func TestLaunchTemplates(t *testing.T) {
	s, c := start(t)
	template := s.Template(t, "nodes", ec2.TemplateData{UserData: "hello", BlockDeviceMappings: ec2.RootVolume(40), InstanceProfile: "p"})
	c.Call("DescribeLaunchTemplates", "LaunchTemplateName.1=nodes").Expect("launchTemplates", "launchTemplateId="+template.ID, "latestVersionNumber=1")
	const versions = "DescribeLaunchTemplateVersions"
	byID := "LaunchTemplateId=" + template.ID
	c.Call(versions, byID, "LaunchTemplateVersion.1=$Latest", "LaunchTemplateVersion.2=1").Expect("launchTemplateVersionSet", "defaultVersion=true",
		"launchTemplateData/userData=aGVsbG8=", "launchTemplateData/blockDeviceMappingSet/ebs/volumeSize=40", "launchTemplateData/iamInstanceProfile/name=p")
	c.Call(versions, "LaunchTemplateVersion.1=$Default").Expect("launchTemplateVersionSet", "launchTemplateName=nodes")
	c.Call(versions, "LaunchTemplateName=nodes", "MinVersion=2").Expect("launchTemplateVersionSet", "versionNumber=")
	c.Refused("InvalidLaunchTemplateId.VersionNotFound", "version 2", versions, byID, "LaunchTemplateVersion.1=2")
	c.Refused("InvalidParameterValue", "newest", versions, byID, "LaunchTemplateVersion.1=newest")
	c.Refused("MissingParameter", "LaunchTemplateId", versions)

	s.Do(t, func(c *api.Call) error { return s.EC2.DeleteManagedTemplate(c, template.ID) })
	c.Refused("InvalidLaunchTemplateId.NotFound", template.ID, versions, byID)
	c.Refused("InvalidLaunchTemplateName.NotFoundException", "nodes", "DescribeLaunchTemplates", "LaunchTemplateName.1=nodes")
}
