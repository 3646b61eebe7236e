package ec2

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

var (
	deviceSyntax    = lazy.Regexp(`^/dev/(sd[b-z]|xvd[b-z]|xvd[a-d][a-z])$`)
	attachmentQuota = api.Quota{Name: "ec2.volume-attachments", Description: "Volumes attached to an instance", Default: 26}
	incorrectState  = code("IncorrectState")
)

type volumeAttachmentView struct {
	VolumeID, InstanceID, Device, State string
	AttachTime                          time.Time
	DeleteOnTermination                 bool
}

// showAttachment says "attached" only once the instance has the device.
func showAttachment(v volume, d fleet.Disk) volumeAttachmentView {
	a := volumeAttachmentView{VolumeID: v.ID, InstanceID: d.MachineID, Device: "/dev/" + d.Device, State: "attached", AttachTime: v.Attached}
	if d.Detaching {
		a.State = "detaching"
	} else if d.DeviceBytes == 0 {
		a.State = "attaching"
	}
	return a
}

type attachVolumeInput struct {
	volumeRef
	InstanceID, Device string `wire:",required"`
}

func attachVolume(c *api.Call, in attachVolumeInput) (out volumeAttachmentView, err error) {
	v, d, err := in.open(c, "AttachVolume", instanceKind.target(in.InstanceID))
	if err != nil {
		return out, err
	}
	i, err := instances.find(c, in.InstanceID)
	switch {
	case err != nil:
		return out, err
	case !deviceSyntax.MatchString(in.Device):
		return out, invalidValue.Errorf("Value (%.64s) for parameter device is invalid. It must be like /dev/sdf or /dev/xvdba, and not the root's.", in.Device)
	case d.MachineID != "":
		return out, volumeInUse.Errorf("%s is already attached to an instance: %s", v.ID, d.MachineID)
	case d.Problem != "":
		return out, incorrectState.Errorf("Volume '%s' is in the 'error' state: %s.", v.ID, d.Problem)
	case i.Zone != v.Zone:
		return out, code("InvalidVolume.ZoneMismatch").Errorf("The volume '%s' is in %s, not in the same availability zone as instance '%s' (%s).", v.ID, v.Zone, i.ID, i.Zone)
	case i.State != Running:
		return out, incorrectState.Errorf("Instance '%s' is not 'running'.", i.ID)
	}
	others, err := fleet.DisksOf(c.Tx, i.ID)
	if err := cmp.Or(err, attachmentQuota.Check(c.Tx, len(others)+1, code("AttachmentLimitExceeded"))); err != nil {
		return out, err
	}
	d.MachineID, d.Device, v.Attached = i.ID, path.Base(in.Device), c.Now
	if slices.ContainsFunc(others, func(other fleet.Disk) bool { return other.Device == d.Device }) {
		return out, invalidValue.Errorf("Invalid value '%s' for unixDevice. Attachment point %[1]s is already in use", in.Device)
	}
	return showAttachment(v, d), cmp.Or(fleet.SetDisk(c.Tx, d), volumes.Update(c.Tx, v))
}

type detachVolumeInput struct {
	volumeRef
	InstanceID, Device string
	Force              bool
}

func detachVolume(c *api.Call, in detachVolumeInput) (out volumeAttachmentView, err error) {
	v, d, err := in.open(c, "DetachVolume", mapped(ifSet(in.InstanceID), func(id string) target { return instanceKind.target(id) })...)
	switch {
	case err != nil:
		return out, err
	case in.Force:
		return out, api.NotBuilt("taking a mounted volume from its instance (Force)")
	case d.MachineID == "":
		return out, incorrectState.Errorf("Volume '%s' is in the 'available' state.", v.ID)
	case cmp.Or(in.InstanceID, d.MachineID) != d.MachineID || in.Device != "" && in.Device != "/dev/"+d.Device:
		return out, code("InvalidAttachment.NotFound").Errorf("The volume '%s' is attached to instance '%s' as /dev/%s.", v.ID, d.MachineID, d.Device)
	}
	d.Detaching = true
	return showAttachment(v, d), fleet.SetDisk(c.Tx, d)
}
