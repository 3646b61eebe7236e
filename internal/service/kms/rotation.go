package kms

import (
	"cmp"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// EnableRotationInput is EnableKeyRotation's request.
type EnableRotationInput struct {
	KeyRef
	RotationPeriodInDays *int64
}

// EnableKeyRotation gives a key new material at the end of each period. Old material still decrypts.
func (s *Service) EnableKeyRotation(c *api.Call, in EnableRotationInput) (api.None, error) {
	days := *cmp.Or(in.RotationPeriodInDays, new(int64(365)))
	return s.change(c, "EnableKeyRotation", in.KeyRef, func(k *key) error {
		if days < 90 || days > 2560 {
			return invalid.Errorf("RotationPeriodInDays is %d; it must be from 90 to 2560.", days)
		}
		if k.RotatingSince.IsZero() || k.RotationDays != days {
			k.Rotations, _ = k.rotation(c.Now)
			k.RotatingSince, k.RotationDays = c.Now, days
		}
		return k.checkUsable()
	}, api.NewKey("kms:RotationPeriodInDays", strconv.FormatInt(days, 10)))
}

// DisableKeyRotation keeps a key on its current material.
func (s *Service) DisableKeyRotation(c *api.Call, in KeyRef) (api.None, error) {
	return s.change(c, "DisableKeyRotation", in, func(k *key) error {
		k.Rotations, _ = k.rotation(c.Now)
		k.RotatingSince, k.RotationDays = time.Time{}, 0
		return k.checkUsable()
	})
}

// RotationStatus is GetKeyRotationStatus's reply.
type RotationStatus struct {
	KeyID                string
	KeyRotationEnabled   bool
	RotationPeriodInDays int64 `wire:",omitzero"`
	NextRotationDate     time.Time
}

// GetKeyRotationStatus says whether a key rotates. As on AWS, one that is pending deletion shows as not rotating.
func (s *Service) GetKeyRotationStatus(c *api.Call, in KeyRef) (RotationStatus, error) {
	k, err := s.manage(c, "GetKeyRotationStatus", in)
	if err != nil || k.state() == StatePendingDeletion {
		return RotationStatus{KeyID: k.arn()}, err
	}
	_, next := k.rotation(c.Now)
	return RotationStatus{k.arn(), !next.IsZero(), k.RotationDays, next}, nil
}
