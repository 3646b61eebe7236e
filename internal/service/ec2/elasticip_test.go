package ec2_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

func TestAnElasticIPMovesBetweenInstances(t *testing.T) {
	s, c := start(t)
	vpc, template := c.VPC("10.0.0.0/16"), s.Template(t, "nodes", ec2.TemplateData{})
	subnet := c.Subnet(vpc, "10.0.1.0/24", "a")
	private := launch(t, s, template, subnet)
	c.Call("ModifySubnetAttribute", "SubnetId="+subnet, "MapPublicIpOnLaunch.Value=true")
	public := launch(t, s, template, subnet)
	addressOf := func(i ec2.Instance) string {
		return c.Call("DescribeInstances", "InstanceId.1="+i.ID).Get("reservationSet/instancesSet/ipAddress")
	}
	made := c.Call("AllocateAddress")
	allocation, elastic := "AllocationId="+made.Get("allocationId"), made.Get("publicIp")

	c.Refused("InvalidParameterCombination", "exactly one", "AssociateAddress", allocation)
	c.Refused("InvalidInstanceID", "pending", "AssociateAddress", allocation, "InstanceId="+public.ID)
	s.Report(t, public.ID, fleet.Running, "")
	s.Report(t, private.ID, fleet.Running, "")
	awaitInstance(t, c, "instanceState/name", "running,running")
	c.Refused("Gateway.NotAttached", vpc, "AssociateAddress", allocation, "InstanceId="+public.ID)
	c.Call("AttachInternetGateway", "VpcId="+vpc, "InternetGatewayId="+newGateway(c))

	first := c.Call("AssociateAddress", allocation, "InstanceId="+public.ID).Get("associationId")
	c.Call("DescribeAddresses", where("instance-id", public.ID)...).Expect("addressesSet", "associationId="+first, "networkInterfaceId="+public.InterfaceID)
	c.Refused("InvalidIPAddress.InUse", public.ID, "ReleaseAddress", allocation)
	c.Refused("Resource.AlreadyAssociated", public.ID, "AssociateAddress", allocation, "InstanceId="+private.ID, "AllowReassociation=false")

	second := c.Call("AssociateAddress", allocation, "NetworkInterfaceId="+private.InterfaceID).Get("associationId")
	if was, is := addressOf(public), addressOf(private); was == "" || was == elastic || is != elastic {
		t.Errorf("after %s moved, its old instance has %q and its new one %q", elastic, was, is)
	}
	c.Refused("InvalidAssociationID.NotFound", first, "DisassociateAddress", "AssociationId="+first)
	c.Call("DisassociateAddress", "AssociationId="+second)
	if got := addressOf(private); got != "" {
		t.Errorf("an instance that was launched without a public address has %s", got)
	}
	c.Call("ReleaseAddress", allocation)
}
