package autoscaling

import "github.com/slipway-k8s/slipway/internal/aws/api"

// fixedSettings is the settings that every group here has at AWS's default. Clients send back
// what they read, or an empty structure, so those values are accepted.
type fixedSettings struct {
	AvailabilityZoneDistribution     struct{ CapacityDistributionStrategy string }
	CapacityReservationSpecification struct{ CapacityReservationPreference string }
	InstanceLifecyclePolicy          struct {
		RetentionTriggers struct{ TerminateHookAbandon string }
	}
}

func defaultSettings() (s fixedSettings) {
	s.AvailabilityZoneDistribution.CapacityDistributionStrategy = "balanced-best-effort"
	s.CapacityReservationSpecification.CapacityReservationPreference = "default"
	s.InstanceLifecyclePolicy.RetentionTriggers.TerminateHookAbandon = "terminate"
	return s
}

func (s fixedSettings) checkFixed() error {
	var unset fixedSettings
	switch usual := defaultSettings(); {
	case s.AvailabilityZoneDistribution != unset.AvailabilityZoneDistribution && s.AvailabilityZoneDistribution != usual.AvailabilityZoneDistribution:
		return api.NotBuilt("an AvailabilityZoneDistribution other than the default")
	case s.CapacityReservationSpecification != unset.CapacityReservationSpecification && s.CapacityReservationSpecification != usual.CapacityReservationSpecification:
		return api.NotBuilt("a CapacityReservationSpecification other than the default")
	case s.InstanceLifecyclePolicy != unset.InstanceLifecyclePolicy && s.InstanceLifecyclePolicy != usual.InstanceLifecyclePolicy:
		return api.NotBuilt("an InstanceLifecyclePolicy other than the default")
	}
	return nil
}
