package ec2

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// volumeSpec is what ModifyVolume can change. Only the size has an effect.
type volumeSpec struct {
	VolumeType string `db:"type"`
	Size       int    `db:"size"` // in GiB
	IOPS       int    `db:"iops" wire:",omitzero"`
	Throughput int    `db:"throughput" wire:",omitzero"`
}

type span struct{ least, most int }

func (s span) check(parameter string, value int, volumeType string) error {
	switch {
	case s == span{} && value != 0:
		return invalidCombination.Errorf("The parameter %s is not supported for %s volumes.", parameter, volumeType)
	case value < s.least || value > s.most:
		return invalidValue.Errorf("Value (%d) for parameter %s is invalid. For %s volumes it must be from %d to %d.", value, parameter, volumeType, s.least, s.most)
	}
	return nil
}

var volumeTypes = map[string]struct {
	size, iops, throughput span
	iopsPerGiB             int
}{
	"gp2":      {size: span{1, 16384}},
	"gp3":      {span{1, 65536}, span{3000, 80000}, span{125, 2000}, 500},
	"io1":      {size: span{4, 16384}, iops: span{100, 64000}, iopsPerGiB: 50},
	"io2":      {size: span{4, 65536}, iops: span{100, 256000}, iopsPerGiB: 1000},
	"sc1":      {size: span{125, 16384}},
	"st1":      {size: span{125, 16384}},
	"standard": {size: span{1, 1024}},
}

// over fills in what a request leaves out, from the volume as it was and then from its type's defaults.
func (s volumeSpec) over(old volumeSpec) (volumeSpec, error) {
	s.VolumeType, s.Size = cmp.Or(s.VolumeType, old.VolumeType, "gp2"), cmp.Or(s.Size, old.Size)
	limits, known := volumeTypes[s.VolumeType]
	if !known {
		return s, invalidValue.Errorf("Value (%s) for parameter volumeType is invalid.", s.VolumeType)
	}
	if s.VolumeType == old.VolumeType {
		s.IOPS, s.Throughput = cmp.Or(s.IOPS, old.IOPS), cmp.Or(s.Throughput, old.Throughput)
	}
	if s.VolumeType == "gp3" {
		s.IOPS, s.Throughput = cmp.Or(s.IOPS, limits.iops.least), cmp.Or(s.Throughput, limits.throughput.least)
	}
	switch {
	case s.Size == 0:
		return s, missingParameter.Errorf("The request must contain the parameter size.")
	case s.Size < old.Size:
		return s, invalidValue.Errorf("New size cannot be smaller than existing size of %d GiB.", old.Size)
	case s.IOPS == 0 && limits.iops != span{}:
		return s, invalidCombination.Errorf("The parameter iops must be specified for %s volumes.", s.VolumeType)
	}
	err := cmp.Or(limits.size.check("size", s.Size, s.VolumeType), limits.iops.check("iops", s.IOPS, s.VolumeType), limits.throughput.check("throughput", s.Throughput, s.VolumeType))
	if err == nil && s.IOPS > max(limits.iops.least, s.Size*limits.iopsPerGiB) {
		err = invalidValue.Errorf("Iops to volume size ratio of %d is too high; maximum is %d.", s.IOPS/s.Size, limits.iopsPerGiB)
	}
	return s, err
}

func (s volumeSpec) bytes() int64 { return int64(s.Size) << 30 }

// shown adds the rate that AWS gives a gp2 volume by its size.
func (s volumeSpec) shown() volumeSpec {
	if s.VolumeType == "gp2" {
		s.IOPS = min(max(3*s.Size, 100), 16000)
	}
	return s
}

// singleAttachment is the member that can only be off.
type singleAttachment struct{ MultiAttachEnabled bool }

func (s singleAttachment) check() error {
	if s.MultiAttachEnabled {
		return api.NotBuilt("attaching a volume to several instances (MultiAttachEnabled)")
	}
	return nil
}
