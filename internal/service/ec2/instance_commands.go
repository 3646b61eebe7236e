package ec2

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

var stateCodes = map[State]int{Pending: 0, Running: 16, ShuttingDown: 32, Terminated: 48}

type instanceStateView struct {
	Code int
	Name State
}

func (s State) view() instanceStateView { return instanceStateView{stateCodes[s], s} }

type stateReasonView struct{ Code, Message string }

func (i Instance) reasonView() stateReasonView {
	reasonCode := "Server.InternalError"
	if i.ending() {
		reasonCode, _, _ = strings.Cut(i.StateReason, ":")
	} else if i.StateReason == "" {
		return stateReasonView{}
	} else if strings.HasPrefix(i.StateReason, fleet.NoCapacity) {
		reasonCode = "Server.InsufficientInstanceCapacity"
	}
	return stateReasonView{reasonCode, i.StateReason}
}

type instanceInterfaceView struct {
	interfaceSummary
	Attachment attachmentSummary
}

type instanceView struct {
	InstanceID, InstanceType, InstanceLifecycle, ImageID, Architecture string
	VPCID, SubnetID, PrivateIPAddress, PublicIPAddress                 string
	PrivateDNSName, PublicDNSName                                      string `wire:",always"`
	RootDeviceName, RootDeviceType, VirtualizationType, Hypervisor     string
	PlatformDetails, SpotInstanceRequestID                             string
	AMILaunchIndex                                                     int
	SourceDestCheck                                                    bool `wire:",omitzero"`
	LaunchTime                                                         time.Time

	State                 instanceStateView
	StateReason           stateReasonView          `wire:",omitzero"`
	IAMInstanceProfile    struct{ ARN, ID string } `wire:",omitzero"`
	Placement             struct{ AvailabilityZone, AvailabilityZoneID, Tenancy string }
	CPUOptions            struct{ CoreCount, ThreadsPerCore int }
	Monitoring            stateView
	PrivateDNSNameOptions dnsNameOptionsView
	MetadataOptions       metadataView
	BlockDeviceMappings   []volumeMapping         `wire:",always"`
	SecurityGroups        []groupIdentifier       `wire:",always"`
	NetworkInterfaces     []instanceInterfaceView `wire:",always"`
	Tags                  []tag

	EBSOptimized                     bool
	EnclaveOptions                   struct{ Enabled bool }
	HibernationOptions               struct{ Configured bool }
	MaintenanceOptions               Maintenance
	CapacityReservationSpecification Reservation
}

func showInstance(i Instance, tags tagSet) instanceView {
	t, _ := LookupInstanceType(i.Type)
	v := instanceView{
		InstanceID: i.ID, InstanceType: i.Type, ImageID: i.ImageID, Architecture: t.Arch, LaunchTime: i.Launched,
		RootDeviceName: rootDevice, RootDeviceType: "ebs", VirtualizationType: "hvm", Hypervisor: "xen", PlatformDetails: "Linux/UNIX",
		State: i.State.view(), StateReason: i.reasonView(), Monitoring: stateView{"disabled"},
		PrivateDNSNameOptions: dnsNameOptionsView{HostnameType: hostnameType}, Tags: listOf(tags),
	}
	v.IAMInstanceProfile.ARN, v.IAMInstanceProfile.ID = i.InstanceProfileARN, i.InstanceProfileID
	v.Placement.AvailabilityZone, v.Placement.Tenancy = i.Zone, cmp.Or(i.Tenancy, "default")
	v.Placement.AvailabilityZoneID, v.SpotInstanceRequestID = i.zoneID(), i.spotRequestID()
	v.MetadataOptions = metadataView{i.Metadata(), "applied"}
	v.CPUOptions.CoreCount, v.CPUOptions.ThreadsPerCore = t.VCPUs/t.threadsPerCore(), t.threadsPerCore()
	v.AMILaunchIndex, v.EBSOptimized = i.LaunchIndex, isTrue(i.EBSOptimized)
	v.EnclaveOptions.Enabled, v.HibernationOptions.Configured = isTrue(i.EnclaveEnabled), isTrue(i.HibernationConfigured)
	v.MaintenanceOptions.AutoRecovery = cmp.Or(i.AutoRecovery, "default")
	v.CapacityReservationSpecification.CapacityReservationPreference = cmp.Or(i.CapacityReservationPreference, "open")
	if isTrue(i.DetailedMonitoring) {
		v.Monitoring.State = "enabled"
	}
	if i.Spot {
		v.InstanceLifecycle = "spot"
	}
	return v
}

// attach shows the instance's place in the network, which a terminated one no longer has.
func (v *instanceView) attach(nic instanceInterfaceView) {
	v.VPCID, v.SubnetID, v.PrivateIPAddress, v.PrivateDNSName = nic.VPCID, nic.SubnetID, nic.PrivateIPAddress, nic.PrivateDNSName
	v.PublicIPAddress = nic.Association.PublicIP
	v.SourceDestCheck, v.SecurityGroups, v.NetworkInterfaces = nic.SourceDestCheck, nic.Groups, []instanceInterfaceView{nic}
}

// reservationView holds one instance while it is filtered and paged.
type reservationView struct {
	ReservationID, OwnerID string
	Groups                 []struct{} `wire:",always"`
	Instances              []instanceView
}

func reservationViews(c *api.Call) ([]reservationView, error) {
	all, err := interfaces.inScope(c)
	if err != nil {
		return nil, err
	}
	names, err := groupNames(c, all...)
	if err != nil {
		return nil, err
	}
	byID := map[string]Interface{}
	for _, nic := range all {
		byID[nic.ID] = nic
	}
	mappings, err := volumeMappings(c)
	if err != nil {
		return nil, err
	}
	return viewsOf(c, instances, func(i Instance, tags tagIndex) reservationView {
		v := showInstance(i, tags[i.ID])
		v.BlockDeviceMappings = mappings[i.ID]
		if nic, ok := byID[i.InterfaceID]; ok {
			v.attach(instanceInterfaceView{nic.summary(names), nic.attachment()})
		}
		return reservationView{ReservationID: i.ReservationID, OwnerID: i.Scope.Account, Instances: []instanceView{v}}
	})
}

func firstOrZero[T any](items []T) (first T) {
	if len(items) > 0 {
		first = items[0]
	}
	return first
}

func (r reservationView) key() string { return r.Instances[0].InstanceID }

func (r reservationView) attributes() filter.Attributes {
	v := firstOrZero(r.Instances)
	nic := firstOrZero(v.NetworkInterfaces)
	return withTags(v.Tags, filter.Attributes{
		"instance-id": {v.InstanceID}, "instance-type": {v.InstanceType}, "image-id": {v.ImageID}, "architecture": {v.Architecture},
		"reservation-id": {r.ReservationID}, "owner-id": {r.OwnerID}, "availability-zone": {v.Placement.AvailabilityZone},
		"instance-state-name": {string(v.State.Name)}, "instance-state-code": intText(v.State.Code),
		"instance-lifecycle": ifSet(v.InstanceLifecycle), "iam-instance-profile.arn": ifSet(v.IAMInstanceProfile.ARN),
		"spot-instance-request-id": ifSet(v.SpotInstanceRequestID),
		"vpc-id":                   ifSet(v.VPCID), "subnet-id": ifSet(v.SubnetID),
		"private-ip-address": ifSet(v.PrivateIPAddress), "private-dns-name": ifSet(v.PrivateDNSName),
		"instance.group-id": nic.groupIDs(), "instance.group-name": nic.groupNames(),
		"network-interface.group-id":                     nic.groupIDs(),
		"network-interface.network-interface-id":         ifSet(nic.NetworkInterfaceID),
		"network-interface.addresses.private-ip-address": nic.addresses(),
	})
}

type describeInstancesInput struct {
	query
	InstanceIDs []string
}

type describeInstancesOutput struct {
	Reservations []reservationView
	NextToken    string
}

func (out *describeInstancesOutput) changing() bool {
	return slices.ContainsFunc(out.Reservations, func(r reservationView) bool {
		return slices.ContainsFunc(r.Instances, func(v instanceView) bool { return v.State.Name == Pending || v.State.Name == ShuttingDown })
	})
}

func describeInstances(c *api.Call, in describeInstancesInput) (out describeInstancesOutput, err error) {
	l := listing[reservationView]{action: "DescribeInstances", ids: in.InstanceIDs, missing: instanceKind.missing, load: reservationViews}
	out.Reservations, out.NextToken, err = l.page(c, in.query)
	out.Reservations = joinReservations(out.Reservations)
	return out, err
}

func joinReservations(single []reservationView) (joined []reservationView) {
	for _, r := range single {
		if i := slices.IndexFunc(joined, func(other reservationView) bool { return other.ReservationID == r.ReservationID }); i >= 0 {
			joined[i].Instances = append(joined[i].Instances, r.Instances...)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

type terminateInput struct {
	request
	InstanceIDs []string `wire:",required"`
}

type stateChangeView struct {
	InstanceID                  string
	PreviousState, CurrentState instanceStateView
}

type terminateOutput struct{ TerminatingInstances []stateChangeView }

func (s *Service) terminateInstances(c *api.Call, in terminateInput) (out terminateOutput, err error) {
	targets := mapped(in.InstanceIDs, func(id string) target { return instanceKind.target(id) })
	if err := in.permit(c, "TerminateInstances", targets...); err != nil {
		return out, err
	}
	for _, id := range in.InstanceIDs {
		i, err := instances.find(c, id)
		if err != nil {
			return out, err
		}
		if isTrue(i.DisableAPITermination) && !i.ending() {
			return out, code("OperationNotPermitted").Errorf("The instance '%s' may not be terminated. Modify its 'disableApiTermination' instance attribute and try again.", id)
		}
		state, err := s.terminate(c, i)
		if err != nil {
			return out, err
		}
		out.TerminatingInstances = append(out.TerminatingInstances, stateChangeView{id, i.State.view(), state.view()})
	}
	return out, nil
}
