package ec2_test

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

func TestVolumeStatesFollowItsDisk(t *testing.T) {
	s, c := start(t)
	i := launch(t, s, s.Template(t, "nodes", ec2.TemplateData{}), c.Subnet(c.VPC("10.0.0.0/16"), "10.0.1.0/24", "b"))
	s.Report(t, i.ID, fleet.Running, "")
	awaitInstance(t, c, "instanceState/name", "running")
	create := func(zone string) string {
		return c.Call("CreateVolume", "AvailabilityZone=us-east-1"+zone, "Size=1", "VolumeType=gp3").Get("volumeId")
	}
	id, second := create("b"), create("b")
	this, there := "VolumeId="+id, "InstanceId="+i.ID
	shows := func(pairs ...string) { c.Call("DescribeVolumes", "VolumeId.1="+id).Expect("volumeSet", pairs...) }
	sees := func(bytes int64) {
		storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.ReportDisk(tx, id, i.ID, bytes, "") })
	}
	shows("status=available", "iops=3000", "throughput=125", "size=1")

	c.Refused("InvalidVolume.ZoneMismatch", "us-east-1a", "AttachVolume", "VolumeId="+create("a"), there, "Device=/dev/sdf")
	c.Refused("InvalidParameterValue", "device", "AttachVolume", this, there, "Device=/dev/../etc/passwd")
	c.Call("AttachVolume", this, there, "Device=/dev/sdf")
	shows("status=in-use", "attachmentSet/status=attaching")
	sees(1 << 30)
	shows("attachmentSet/status=attached", "attachmentSet/device=/dev/sdf")
	awaitInstance(t, c, "blockDeviceMapping/ebs/volumeId", id)
	c.Refused("InvalidParameterValue", "already in use", "AttachVolume", "VolumeId="+second, there, "Device=/dev/sdf")
	c.Refused("VolumeInUse", i.ID, "DeleteVolume", this)

	c.Call("ModifyVolume", this, "Size=2").Expect("volumeModification", "modificationState=modifying", "originalSize=1", "targetSize=2")
	sees(2 << 30)
	c.Call("DescribeVolumesModifications").Expect("volumeModificationSet", "modificationState=completed")
	c.Refused("InvalidParameterValue", "smaller", "ModifyVolume", this, "Size=1")

	c.Call("DetachVolume", this)
	shows("attachmentSet/status=detaching")
	c.Refused("VolumeInUse", i.ID, "DeleteVolume", this)
	storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.ReportDiskDetached(tx, id, i.ID) })
	storetest.Write(t, s.DB, func(tx *store.Tx) error { return fleet.ReportDisk(tx, id, "", 0, "its file is missing") })
	shows("status=error")
	c.Refused("IncorrectState", "its file is missing", "AttachVolume", this, there, "Device=/dev/sdf")
	c.Call("DeleteVolume", this)
	c.Refused("InvalidVolume.NotFound", id, "DescribeVolumes", "VolumeId.1="+id)
}

func TestRefusedVolumes(t *testing.T) {
	_, c := start(t)
	const zone = "AvailabilityZone=us-east-1a"
	c.Refused("MissingParameter", "size", "CreateVolume", zone)
	c.Refused("MissingParameter", "zone", "CreateVolume", "Size=1")
	c.Refused("InvalidParameterValue", "16384", "CreateVolume", zone, "Size=16385")
	c.Refused("InvalidParameterCombination", "iops", "CreateVolume", zone, "Size=1", "Iops=100")
	c.Refused("InvalidParameterCombination", "iops", "CreateVolume", zone, "Size=4", "VolumeType=io1")
	c.Refused("InvalidParameterValue", "ratio", "CreateVolume", zone, "Size=4", "VolumeType=io1", "Iops=1000")
	c.Refused("NotImplemented", "MultiAttachEnabled", "CreateVolume", zone, "Size=1", "MultiAttachEnabled=true")
	c.Refused("NotImplemented", "SnapshotId", "CreateVolume", zone, "SnapshotId=snap-1")
}
