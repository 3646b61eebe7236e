package ec2

import (
	"cmp"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// volume is an EBS volume. Its disk has the same id, and says where it is attached.
type volume struct {
	ID        string    `db:"id"`
	Scope     api.Scope `db:"scope"`
	Zone      string    `db:"zone"`
	Created   time.Time `db:"created"`
	Attached  time.Time `db:"attached"`
	Encrypted bool      `db:"encrypted"`
	KMSKeyID  string    `db:"kms_key_id"`
	volumeSpec
}

var volumes = newResources[volume](volumeKind)

func volumeOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateVolume, schemas.CreateVolumeRequest, schemas.Volume, createVolume),
		api.Read(schemas.DescribeVolumes, schemas.DescribeVolumesRequest, schemas.DescribeVolumesResult, describeVolumes),
		api.Write(schemas.DeleteVolume, schemas.DeleteVolumeRequest, nil, deleteVolume),
		api.Write(schemas.AttachVolume, schemas.AttachVolumeRequest, schemas.VolumeAttachment, attachVolume),
		api.Write(schemas.DetachVolume, schemas.DetachVolumeRequest, schemas.VolumeAttachment, detachVolume),
		api.Write(schemas.ModifyVolume, schemas.ModifyVolumeRequest, schemas.ModifyVolumeResult, modifyVolume),
		api.Read(schemas.DescribeVolumesModifications, schemas.DescribeVolumesModificationsRequest, schemas.DescribeVolumesModificationsResult, describeModifications),
	}
}

type createVolumeInput struct {
	creation
	volumeSpec
	singleAttachment
	AvailabilityZone, AvailabilityZoneID string
	Encrypted                            bool
	KMSKeyID, ClientToken                string
}

func createVolume(c *api.Call, in createVolumeInput) (volumeView, error) {
	tags, err := in.permitCreate(c, "CreateVolume", volumeKind)
	if err := cmp.Or(err, in.check()); err != nil {
		return volumeView{}, err
	}
	switch {
	case in.AvailabilityZone+in.AvailabilityZoneID == "":
		return volumeView{}, missingParameter.Errorf("The request must contain the parameter zone.")
	case in.KMSKeyID != "" && !in.Encrypted:
		return volumeView{}, code("InvalidParameterDependency").Errorf("The parameter [KmsKeyId] requires the parameter Encrypted to be set.")
	}
	z, err := chooseZone(c.Scope.Region, in.AvailabilityZone, in.AvailabilityZoneID)
	spec, badSpec := in.over(volumeSpec{})
	if err := cmp.Or(err, badSpec); err != nil {
		return volumeView{}, err
	}
	v, err := volumes.once(c, api.ClientToken{Operation: "CreateVolume", Token: in.ClientToken, Arguments: in}, func(id string) error {
		v := volume{ID: id, Scope: c.Scope, Zone: z.ZoneName, Created: c.Now, Encrypted: in.Encrypted, KMSKeyID: in.KMSKeyID, volumeSpec: spec}
		return cmp.Or(volumes.add(c, id, v, tags), fleet.SetDisk(c.Tx, fleet.Disk{ID: id, Bytes: spec.bytes()}))
	})
	if err != nil {
		return volumeView{}, err
	}
	return showVolume(c, v)
}

type volumeRef struct {
	request
	VolumeID string `wire:",required"`
}

func (in volumeRef) open(c *api.Call, action string, others ...target) (volume, fleet.Disk, error) {
	if err := in.permit(c, action, append(others, volumeKind.target(in.VolumeID))...); err != nil {
		return volume{}, fleet.Disk{}, err
	}
	v, err := volumes.find(c, in.VolumeID)
	if err != nil {
		return v, fleet.Disk{}, err
	}
	d, err := fleet.GetDisk(c.Tx, v.ID)
	return v, d, err
}

var volumeInUse = code("VolumeInUse")

func deleteVolume(c *api.Call, in volumeRef) (out api.None, err error) {
	v, d, err := in.open(c, "DeleteVolume")
	if err != nil {
		return out, err
	}
	if d.MachineID != "" {
		return out, volumeInUse.Errorf("Volume %s is currently attached to %s", v.ID, d.MachineID)
	}
	d.Deleting = true
	return out, cmp.Or(fleet.SetDisk(c.Tx, d), volumes.remove(c.Tx, "WHERE id = $1", v.ID))
}

type volumeView struct {
	VolumeID, State, KMSKeyID            string
	AvailabilityZone, AvailabilityZoneID string
	SnapshotID                           string `wire:",always"`
	CreateTime                           time.Time
	Encrypted                            bool
	volumeSpec
	singleAttachment
	Attachments []volumeAttachmentView `wire:",always"`
	Tags        []tag
}

func showVolume(c *api.Call, v volume) (volumeView, error) {
	d, err := fleet.GetDisk(c.Tx, v.ID)
	tags, err2 := tagsOf(c, v.ID)
	z, err3 := chooseZone(v.Scope.Region, v.Zone, "")
	view := volumeView{
		VolumeID: v.ID, State: "available", AvailabilityZone: v.Zone, AvailabilityZoneID: z.ZoneID, CreateTime: v.Created,
		Encrypted: v.Encrypted, KMSKeyID: v.KMSKeyID, volumeSpec: v.shown(), Tags: listOf(tags),
	}
	if d.MachineID != "" {
		view.State, view.Attachments = "in-use", []volumeAttachmentView{showAttachment(v, d)}
	}
	if d.Problem != "" && d.DeviceBytes == 0 {
		view.State = "error"
	}
	return view, cmp.Or(err, err2, err3)
}

func (v volumeView) key() string { return v.VolumeID }

func (v volumeView) attributes() filter.Attributes {
	var a volumeAttachmentView
	if len(v.Attachments) > 0 {
		a = v.Attachments[0]
	}
	return withTags(v.Tags, filter.Attributes{
		"volume-id": {v.VolumeID}, "status": {v.State}, "availability-zone": {v.AvailabilityZone}, "availability-zone-id": {v.AvailabilityZoneID},
		"size": intText(v.Size), "volume-type": {v.VolumeType}, "encrypted": boolText(v.Encrypted), "snapshot-id": nil,
		"attachment.instance-id": ifSet(a.InstanceID), "attachment.device": ifSet(a.Device), "attachment.status": ifSet(a.State),
	})
}

type describeVolumesInput struct {
	query
	VolumeIDs []string
}

type describeVolumesOutput struct {
	Volumes   []volumeView `wire:",always"`
	NextToken string
}

func describeVolumes(c *api.Call, in describeVolumesInput) (out describeVolumesOutput, err error) {
	out.Volumes, out.NextToken, err = listing[volumeView]{
		action: "DescribeVolumes", ids: in.VolumeIDs, missing: volumeKind.missing,
		load: func(c *api.Call) ([]volumeView, error) { return deepViewsOf(c, volumes, showVolume) },
	}.page(c, in.query)
	return out, err
}

// volumeMapping is a volume among its instance's block devices.
type volumeMapping struct {
	DeviceName string
	EBS        struct {
		VolumeID, Status    string
		AttachTime          time.Time
		DeleteOnTermination bool
	}
}

// volumeMappings lists the scope's attached volumes by instance.
func volumeMappings(c *api.Call) (map[string][]volumeMapping, error) {
	all, err := volumes.inScope(c)
	byInstance := map[string][]volumeMapping{}
	for _, v := range all {
		d, err := fleet.GetDisk(c.Tx, v.ID)
		if err != nil {
			return nil, err
		}
		a := showAttachment(v, d)
		m := volumeMapping{DeviceName: a.Device}
		m.EBS.VolumeID, m.EBS.Status, m.EBS.AttachTime = v.ID, a.State, a.AttachTime
		byInstance[d.MachineID] = append(byInstance[d.MachineID], m)
	}
	return byInstance, err
}
