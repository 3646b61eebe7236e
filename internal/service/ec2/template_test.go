package ec2_test

import (
	"encoding/base64"
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

const webTemplate = "LaunchTemplateName=web"

// withData names the template and gives it these members of LaunchTemplateData.
func withData(members ...string) []string {
	params := []string{webTemplate}
	for _, m := range members {
		params = append(params, "LaunchTemplateData."+m)
	}
	return params
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestTemplateGivesBackWhatWasSent(t *testing.T) {
	_, c := start(t)
	binary := encoded("\x1f\x8b\x00\xff")
	c.Call("CreateLaunchTemplate", withData("UserData="+binary, "Monitoring.Enabled=false", "IamInstanceProfile.Arn=arn:aws:iam::1:instance-profile/p",
		"MetadataOptions.HttpTokens=required", "MetadataOptions.HttpPutResponseHopLimit=2", "CreditSpecification.CpuCredits=standard",
		"BlockDeviceMapping.1.DeviceName=/dev/xvdb", "BlockDeviceMapping.1.Ebs.Encrypted=true", "BlockDeviceMapping.2.DeviceName=/dev/xvda",
		"NetworkInterface.1.DeviceIndex=0", "NetworkInterface.1.SecurityGroupId.1=sg-1", "InstanceMarketOptions.SpotOptions.MaxPrice=0.1",
		"TagSpecification.1.ResourceType=volume", "TagSpecification.1.Tag.1.Key=z", "TagSpecification.1.Tag.2.Key=a")...)
	reply := c.Call("DescribeLaunchTemplateVersions", webTemplate)
	reply.Expect("launchTemplateVersionSet/launchTemplateData", "userData="+binary, "monitoring/enabled=false", "iamInstanceProfile/arn=arn:aws:iam::1:instance-profile/p",
		"metadataOptions/httpTokens=required", "metadataOptions/httpPutResponseHopLimit=2", "creditSpecification/cpuCredits=standard",
		"blockDeviceMappingSet/deviceName=/dev/xvdb,/dev/xvda", "blockDeviceMappingSet/ebs/encrypted=true", "networkInterfaceSet/deviceIndex=0",
		"networkInterfaceSet/groupSet/groupId=sg-1", "instanceMarketOptions/spotOptions/maxPrice=0.1", "tagSpecificationSet/tagSet/key=z,a")

	c.Call("CreateLaunchTemplateVersion", withData("ImageId=ami-1")...)
	for _, unsent := range []string{"userData", "monitoring", "ebsOptimized", "placement", "metadataOptions", "blockDeviceMappingSet", "securityGroupIdSet", "iamInstanceProfile"} {
		if got := c.Call("DescribeLaunchTemplateVersions", webTemplate, "LaunchTemplateVersion.1=$Latest").All("launchTemplateVersionSet/launchTemplateData/" + unsent); len(got) > 0 {
			t.Errorf("the reply invents %s", unsent)
		}
	}
}

func TestTemplateVersions(t *testing.T) {
	_, c := start(t)
	create := append(withData("ImageId=ami-1", "InstanceType=t3.small"), "ClientToken=once")
	id := c.Call("CreateLaunchTemplate", create...).Get("launchTemplate/launchTemplateId")
	c.Call("CreateLaunchTemplate", create...).Expect("launchTemplate", "launchTemplateId="+id)
	c.Refused("InvalidLaunchTemplateName.AlreadyExistsException", "web", "CreateLaunchTemplate", withData("ImageId=ami-1")...)
	for range 2 {
		c.Call("CreateLaunchTemplateVersion", append(withData("ImageId=ami-2"), "SourceVersion=1", "ClientToken=twice")...).Expect("launchTemplateVersion",
			"versionNumber=2", "defaultVersion=false", "launchTemplateData/imageId=ami-2", "launchTemplateData/instanceType=t3.small")
	}
	c.Call("CreateLaunchTemplateVersion", withData("ImageId=ami-3")...)
	c.Call("ModifyLaunchTemplate", webTemplate, "SetDefaultVersion=2").Expect("launchTemplate", "defaultVersionNumber=2", "latestVersionNumber=3")

	deleted := c.Call("DeleteLaunchTemplateVersions", webTemplate, "LaunchTemplateVersion.1=2", "LaunchTemplateVersion.2=3", "LaunchTemplateVersion.3=9")
	deleted.Expect("successfullyDeletedLaunchTemplateVersionSet", "versionNumber=3")
	deleted.Expect("unsuccessfullyDeletedLaunchTemplateVersionSet", "versionNumber=2,9")
	c.Call("DescribeLaunchTemplates").Expect("launchTemplates", "latestVersionNumber=2")
	c.Call("CreateLaunchTemplateVersion", withData("ImageId=ami-4")...)
	c.Call("DescribeLaunchTemplateVersions", webTemplate).Expect("launchTemplateVersionSet", "versionNumber=4,2,1")

	c.Call("DeleteLaunchTemplate", "LaunchTemplateId="+id)
	c.Refused("InvalidLaunchTemplateId.NotFound", id, "DeleteLaunchTemplate", "LaunchTemplateId="+id)
}

func TestTemplateRefusals(t *testing.T) {
	_, c := start(t)
	for _, r := range []struct{ code, words, member string }{
		{"InvalidKeyPair.NotFound", "laptop", "KeyName=laptop"},
		{"InvalidParameterValue", "base64", "UserData=#!/bin/sh"},
		{"InvalidUserData.Malformed", "16384", "UserData=" + encoded(string(make([]byte, ec2.MaxUserData+1)))},
		{"NotImplemented", "first", "NetworkInterface.1.DeviceIndex=1"},
		{"NotImplemented", "resource-name", "PrivateDnsNameOptions.HostnameType=resource-name"},
		{"NotImplemented", "GroupName", "Placement.GroupName=close"},
		{"InvalidParameterValue", "Limit", "MetadataOptions.HttpPutResponseHopLimit=65"},
	} {
		c.Refused(r.code, r.words, "CreateLaunchTemplate", withData(r.member)...)
	}
	c.Call("DescribeLaunchTemplates").Expect("launchTemplates", "launchTemplateId=")
}

func TestRunInstances(t *testing.T) {
	s, c := start(t)
	subnet := "SubnetId=" + c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "a")
	image, _ := ec2.NodeImage(testenv.Region, "1.33", "AL2023_x86_64_STANDARD")
	c.Call("CreateLaunchTemplate", withData("ImageId="+image.ID, "InstanceType=t3.large", "UserData="+encoded("hello"), "DisableApiTermination=true",
		"NetworkInterface.1.AssociatePublicIpAddress=true", "TagSpecification.1.ResourceType=instance", "TagSpecification.1.Tag.1.Key=a")...)
	run := []string{"LaunchTemplate." + webTemplate, subnet, "MinCount=1", "MaxCount=2"}
	once := tagged("instance", "b", "", append(slices.Clone(run), "InstanceType=t3.small", "ClientToken=once")...)
	ids := c.Call("RunInstances", once...).All("instancesSet/instanceId")
	c.Call("RunInstances", once...)

	reply := c.Call("DescribeInstances", where("tag-key", "a")...)
	reply.Expect("reservationSet/instancesSet", "instanceType=t3.small,t3.small")
	if len(reply.All("reservationSet/reservationId")) != 1 || len(reply.All("reservationSet/instancesSet/ipAddress")) != 2 || !slices.Contains(reply.All("reservationSet/instancesSet/tagSet/key"), "b") {
		t.Errorf("want one reservation of two public instances with both tags, got %+v", reply)
	}
	instance := "InstanceId=" + ids[0]
	if got := c.Call("GetConsoleOutput", instance).Get("output"); got != encoded("booted with hello") {
		t.Errorf("the console says %s", got)
	}
	c.Refused("OperationNotPermitted", "disableApiTermination", "TerminateInstances", "InstanceId.1="+ids[0])
	c.Call("ModifyInstanceAttribute", instance, "DisableApiTermination.Value=false")
	c.Call("DescribeInstanceAttribute", instance, "Attribute=disableApiTermination").Expect("disableApiTermination", "value=false")
	c.Call("TerminateInstances", "InstanceId.1="+ids[0])

	c.Refused("InvalidAMIID.NotFound", "only Kubernetes nodes", "RunInstances", append(run, "ImageId=ami-0123")...)
	c.Refused("InvalidParameterValue", "names no cluster", "RunInstances", append(run, "UserData="+encoded(ec2test.Unbootable))...)
	c.Refused("InvalidParameterValue", "is in the availability zone", "RunInstances", append(run, "Placement.AvailabilityZone="+testenv.Region+"b")...)

	s.Role(t, "node", iamtest.Trusting("Service", "ec2.amazonaws.com"))
	iam := c.For("iam", "2010-05-08")
	iam.Call("CreateInstanceProfile", "InstanceProfileName=node")
	iam.Call("AddRoleToInstanceProfile", "InstanceProfileName=node", "RoleName=node")
	ec2test.NewClient(t, s.User(t, "dev", iamtest.Allowing("ec2:*"))).Refused("UnauthorizedOperation", "iam:PassRole", "RunInstances", append(run, "IamInstanceProfile.Name=node")...)
}

func TestCustomImageIsTheCallersOwn(t *testing.T) {
	s, c := start(t)
	var image ec2.CustomImage
	storetest.Write(t, s.DB, func(tx *store.Tx) (err error) {
		image, err = s.EC2.RegisterImage(tx, ec2.CustomImage{Name: "golden", Minor: "1.32", Arch: "x86_64", Created: s.Clock.Now()})
		for _, bad := range []ec2.CustomImage{image, {Name: "old", Minor: "1.9", Arch: "x86_64"}} {
			if _, err := s.EC2.RegisterImage(tx, bad); err == nil {
				t.Errorf("registered %+v", bad)
			}
		}
		return err
	})
	c.Call("DescribeImages", "Owner.1=self").Expect("imagesSet", "imageId="+image.ID, "isPublic=false")
	c.Call("DescribeImages", append(where("name", "gold*"), "Owner.1=amazon")...).Expect("imagesSet", "imageId=")
	id := c.Call("RunInstances", "ImageId="+image.ID, "InstanceType=t3.small", "MinCount=1", "MaxCount=1").Get("instancesSet/instanceId")
	if i := storetest.Load(t, s.DB, func(tx *store.Tx) (ec2.Instance, error) { return s.EC2.Instance(tx, id) }); i.Minor != "1.32" {
		t.Errorf("the instance runs %s", i.Minor)
	}
}
