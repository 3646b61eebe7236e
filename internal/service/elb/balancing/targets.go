package balancing

import (
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/store"
)

// Register adds a port of a running instance of a VPC to a list of targets, unless it is there.
func (f Config) Register(c *api.Call, targets []fleet.Target, vpcID, instanceID string, port uint16, invalid api.Code) ([]fleet.Target, error) {
	i, err := f.EC2.Instance(c.Tx, instanceID)
	switch {
	case errors.Is(err, store.ErrNotFound) || err == nil && i.Scope != c.Scope:
		return nil, invalid.Errorf("The instance '%.64s' does not exist.", instanceID)
	case err != nil:
		return nil, err
	case ended(i):
		return nil, invalid.Errorf("The instance %s is not in a running state and cannot be registered.", i.ID)
	case i.VPCID != vpcID:
		return nil, invalid.Errorf("The instance %s is not in %s.", i.ID, vpcID)
	}
	if t := (fleet.Target{Machine: i.ID, Zone: i.Zone, Port: port}); !slices.Contains(targets, t) {
		return append(targets, t), nil
	}
	return targets, nil
}

// Surviving leaves out the instances that have been terminated, which AWS deregisters by itself.
func (f Config) Surviving(tx *store.Tx, targets []fleet.Target) (left []fleet.Target, _ error) {
	for _, t := range targets {
		if i, err := f.EC2.Instance(tx, t.Machine); err == nil && !ended(i) {
			left = append(left, t)
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return left, nil
}

func ended(i ec2.Instance) bool { return i.State == ec2.ShuttingDown || i.State == ec2.Terminated }

// Set returns the distinct items in order.
func Set(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// Without returns a copy of a list without the items that match.
func Without[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), match)
}

// Each converts every item of a list. The result is never nil, so a reply always has the list.
func Each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
