package ec2

import (
	"cmp"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
	"github.com/slipway-k8s/slipway/internal/store"
)

// modification is a volume's latest change. Its spec is the volume's from before.
type modification struct {
	VolumeID string    `db:"volume_id"`
	Started  time.Time `db:"started"`
	volumeSpec
}

var modifications = store.NewTable[modification]("ec2_volume_modifications", "volume_id")

type modificationView struct {
	VolumeID, ModificationState, StatusMessage           string
	StartTime                                            time.Time
	Progress, OriginalSize, TargetSize                   int
	OriginalVolumeType, TargetVolumeType                 string
	OriginalIOPS, TargetIOPS                             int `wire:",omitzero"`
	OriginalThroughput, TargetThroughput                 int `wire:",omitzero"`
	OriginalMultiAttachEnabled, TargetMultiAttachEnabled bool
}

// showModification says "completed" only once the instance, if there is one, sees the new size.
func showModification(m modification, v volume, d fleet.Disk) modificationView {
	from, to := m.shown(), v.shown()
	view := modificationView{
		VolumeID: v.ID, StartTime: m.Started, ModificationState: "completed", Progress: 100,
		OriginalSize: from.Size, OriginalVolumeType: from.VolumeType, OriginalIOPS: from.IOPS, OriginalThroughput: from.Throughput,
		TargetSize: to.Size, TargetVolumeType: to.VolumeType, TargetIOPS: to.IOPS, TargetThroughput: to.Throughput,
	}
	if d.DeviceBytes > 0 && d.DeviceBytes < d.Bytes {
		view.ModificationState, view.Progress, view.StatusMessage = "modifying", 0, d.Problem
	}
	return view
}

func (v modificationView) key() string { return v.VolumeID }

func (v modificationView) attributes() filter.Attributes {
	return filter.Attributes{
		"volume-id": {v.VolumeID}, "modification-state": {v.ModificationState}, "original-size": intText(v.OriginalSize), "target-size": intText(v.TargetSize),
		"original-volume-type": {v.OriginalVolumeType}, "target-volume-type": {v.TargetVolumeType},
	}
}

type modifyVolumeInput struct {
	volumeRef
	volumeSpec
	singleAttachment
}

type modifyVolumeOutput struct{ VolumeModification modificationView }

func modifyVolume(c *api.Call, in modifyVolumeInput) (out modifyVolumeOutput, err error) {
	v, d, err := in.open(c, "ModifyVolume")
	if err := cmp.Or(err, in.check()); err != nil {
		return out, err
	}
	m := modification{v.ID, c.Now, v.volumeSpec}
	if v.volumeSpec, err = in.over(v.volumeSpec); err != nil {
		return out, err
	}
	d.Bytes = v.bytes()
	return modifyVolumeOutput{showModification(m, v, d)}, cmp.Or(volumes.Update(c.Tx, v), modifications.Put(c.Tx, m), fleet.SetDisk(c.Tx, d))
}

type describeModificationsOutput struct {
	VolumesModifications []modificationView `wire:",always"`
	NextToken            string
}

func describeModifications(c *api.Call, in describeVolumesInput) (out describeModificationsOutput, err error) {
	out.VolumesModifications, out.NextToken, err = listing[modificationView]{
		action: "DescribeVolumesModifications", ids: in.VolumeIDs, maxPage: 500, load: modificationViews,
		missing: func(id string) error {
			return cmp.Or[error](volumeKind.mustExist(c, id), code("InvalidVolumeModification.NotFound").Errorf("Modification for volume '%s' does not exist.", id))
		},
	}.page(c, in.query)
	return out, err
}

func modificationViews(c *api.Call) (views []modificationView, err error) {
	all, err := modifications.All(c.Tx, "WHERE volume_id IN (SELECT id FROM ec2_volumes WHERE scope = $1)", c.Scope)
	for _, m := range all {
		v, err := volumes.Get(c.Tx, m.VolumeID)
		d, err2 := fleet.GetDisk(c.Tx, m.VolumeID)
		if err := cmp.Or(err, err2); err != nil {
			return nil, err
		}
		views = append(views, showModification(m, v, d))
	}
	return views, err
}
