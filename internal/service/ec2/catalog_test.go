package ec2_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

func TestMaxPods(t *testing.T) {
	for name, want := range map[string]int{
		"t3.micro": 4, "t3.small": 11, "t3a.small": 8, "t3.medium": 17, "t2.xlarge": 44, "m6g.medium": 8,
		"m5.large": 29, "c5.2xlarge": 58, "m5.4xlarge": 110, "m5.8xlarge": 234, "r5.24xlarge": 250,
	} {
		if found, _ := ec2.LookupInstanceType(name); found.MaxPods() != want {
			t.Errorf("%s takes %d pods, want %d", name, found.MaxPods(), want)
		}
	}
}

func TestNodeImages(t *testing.T) {
	image, _ := ec2.NodeImage("us-east-1", "1.32", "AL2_ARM_64")
	if found, ok := ec2.LookupImage("us-east-1", image.ID); !ok || found != image || image.Arch != "arm64" {
		t.Errorf("%+v was found as %+v", image, found)
	}
	if _, ok := ec2.LookupImage("eu-west-1", image.ID); ok {
		t.Error("another Region has the same id")
	}
	if _, ok := ec2.NodeImage("us-east-1", "1.33", "AL2_x86_64"); ok {
		t.Error("Amazon Linux 2 outlived 1.32")
	}
}

func TestCatalogs(t *testing.T) {
	_, c := start(t)
	c.Call("DescribeRegions", where("region-name", "us-west-*")...).Expect("regionInfo", "regionName=us-west-1,us-west-2")
	c.In("ap-northeast-1").Call("DescribeAvailabilityZones", where("opt-in-status", "opt-in-not-required")...).Expect("availabilityZoneInfo",
		"zoneName=ap-northeast-1a,ap-northeast-1c,ap-northeast-1d", "zoneId=apne1-az1,apne1-az2,apne1-az3")
	c.Call("DescribeAvailabilityZones", "ZoneId.1=use1-az3").Expect("availabilityZoneInfo", "zoneName=us-east-1c", "zoneState=available")
	c.Refused("InvalidParameterValue", "eu-west-1a", "DescribeAvailabilityZones", "ZoneName.1=eu-west-1a")

	c.Call("DescribeInstanceTypes", "InstanceType.1=c5.9xlarge").Expect("instanceTypeSet",
		"vCpuInfo/defaultVCpus=36", "memoryInfo/sizeInMiB=73728", "networkInfo/ipv4AddressesPerInterface=30")
	c.Refused("InvalidInstanceType", "p3.2xlarge", "DescribeInstanceTypes", "InstanceType.1=p3.2xlarge")
	c.In("us-east-2").Call("DescribeInstanceTypeOfferings", append(where("instance-type", "m5.large"), "LocationType=availability-zone")...).
		Expect("instanceTypeOfferingSet", "location=us-east-2a,us-east-2b,us-east-2c")

	image, _ := ec2.NodeImage("us-east-1", "1.33", "AL2023_x86_64_STANDARD")
	byName := where("name", "amazon-eks-node-al2023-x86_64-standard-1.33-v*")
	c.Call("DescribeImages", append(byName, "Owner.1=amazon")...).Expect("imagesSet", "imageId="+image.ID)
	c.Call("DescribeImages", append(byName, "Owner.1=self")...).Expect("imagesSet", "imageId=")
}
