package ec2

import (
	"cmp"
	"errors"
	"slices"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// maxPools is the most overrides in one request.
const maxPools = 1000

type createFleetInput struct {
	request
	Type, ClientToken            string
	LaunchTemplateConfigs        []fleetConfig `wire:",required"`
	TargetCapacitySpecification  fleetTarget   `wire:",required"`
	OnDemandOptions, SpotOptions fleetOptions
	TagSpecifications            []TagSpecification
}

type createFleetOutput struct {
	FleetID   string
	Instances []fleetLaunch  `wire:",always"`
	Errors    []fleetFailure `wire:",always"`
}

// demand is the instances of one lifecycle that a fleet asks for, and the pools to try in order.
type demand struct {
	lifecycle string
	count     int
	pools     []pool
}

func (s *Service) createFleet(c *api.Call, in createFleetInput) (out createFleetOutput, err error) {
	demands, invalid := in.demands(c)
	if err := cmp.Or(in.permitFleet(c, firstOrZero(demands).pools), invalid); err != nil {
		return out, err
	}
	if in.DryRun {
		return out, cmp.Or(s.permitLaunch(c, demands[0].first()), in.endDryRun())
	}
	token := api.ClientToken{Operation: "CreateFleet", Token: in.ClientToken, Arguments: in}
	id, err := replayedID(c, token)
	if err == nil && id == "" {
		id = fleetKind.prefix + uuid.NewString()
		if err = s.addFleet(c, id, in, demands); err == nil {
			err = c.Remember(token, id)
		}
	}
	if err != nil {
		return out, err
	}
	f, err := fleets.find(c, id)
	return createFleetOutput{f.ID, f.Launched, f.Failures}, err
}

func (in createFleetInput) tagsFor(k kind) tagSet {
	return TemplateData{TagSpecifications: in.TagSpecifications}.tagsFor(k)
}

// permitFleet authorizes the request. Each launch is authorized besides, as RunInstances is.
func (in createFleetInput) permitFleet(c *api.Call, pools []pool) error {
	targets := mapped([]kind{fleetKind, instanceKind, volumeKind}, func(k kind) target { return k.target("*", api.RequestTagKeys(in.tagsFor(k))...) })
	for _, id := range distinct(mapped(pools, func(p pool) string { return p.TemplateID })) {
		targets = append(targets, templateKind.target(id))
	}
	for _, id := range distinct(mapped(pools, func(p pool) string { return cmp.Or(p.subnetID, "*") })) {
		targets = append(targets, subnetKind.target(id))
	}
	if err := (request{}).permit(c, "CreateFleet", targets...); err != nil {
		return err
	}
	for _, id := range distinct(mapped(pools, func(p pool) string { return p.Data.ImageID })) {
		if err := permitImage(c, "CreateFleet", id); err != nil {
			return err
		}
	}
	return permitTagsAtLaunch(c, "CreateFleet", in.TagSpecifications)
}

// demands returns at least one, or an error.
func (in createFleetInput) demands(c *api.Call) ([]demand, error) {
	if in.Type != instantType {
		return nil, api.NotBuilt("fleets of the Type %.40s. It has those of the type instant", cmp.Or(in.Type, "maintain"))
	}
	onDemandCount, spotCount, err := in.TargetCapacitySpecification.split()
	if err != nil {
		return nil, err
	}
	pools, err := in.pools(c)
	if err != nil {
		return nil, err
	}
	onDemandPools, onDemandErr := ranked(pools, in.OnDemandOptions.AllocationStrategy)
	spotPools, spotErr := ranked(pools, in.SpotOptions.AllocationStrategy)
	demands := []demand{{onDemand, onDemandCount, onDemandPools}, {spotMarket, spotCount, spotPools}}
	return slices.DeleteFunc(demands, func(d demand) bool { return d.count == 0 }), cmp.Or(onDemandErr, spotErr)
}

func (in createFleetInput) pools(c *api.Call) (all []pool, _ error) {
	var launched TemplateData
	for _, spec := range in.TagSpecifications {
		if spec.ResourceType != fleetKind.name {
			launched.TagSpecifications = append(launched.TagSpecifications, spec)
		} else if err := checkTags(spec.Tags); err != nil {
			return nil, err
		}
	}
	for _, config := range in.LaunchTemplateConfigs {
		pools, err := config.pools(c)
		if err != nil {
			return nil, err
		}
		if all = append(all, pools...); len(all) > maxPools {
			return nil, invalidValue.Errorf("A fleet takes at most %d overrides.", maxPools)
		}
	}
	for i := range all {
		all[i].Data.TagSpecifications = slices.Concat(all[i].Data.TagSpecifications, launched.TagSpecifications)
	}
	return all, launched.checkTagSpecifications()
}

// first is the launch of the best pool that is left.
func (d demand) first() launch {
	l := d.pools[0].launch
	if d.lifecycle == spotMarket {
		l.Data.MarketType = spotMarket
	}
	return l
}

func (s *Service) addFleet(c *api.Call, id string, in createFleetInput, demands []demand) error {
	if err := forgetSpentFleets(c); err != nil {
		return err
	}
	f := instantFleet{
		ID: id, Scope: c.Scope, Created: c.Now, fleetTarget: in.TargetCapacitySpecification, Configs: in.LaunchTemplateConfigs,
		OnDemandStrategy: in.OnDemandOptions.AllocationStrategy, SpotStrategy: in.SpotOptions.AllocationStrategy,
	}
	for _, d := range demands {
		if err := s.meet(c, &f, d); err != nil {
			return err
		}
	}
	return fleets.add(c, id, f, in.tagsFor(fleetKind))
}

// meet takes all that it can from each pool in turn. A pool's refusal is part of the reply, and only a denial fails the call.
func (s *Service) meet(c *api.Call, f *instantFleet, d demand) error {
	for ; d.count > 0 && len(d.pools) > 0; d.pools = d.pools[1:] {
		l, pool := d.first(), d.pools[0].view()
		l.tags, l.reservationID = tagSet{fleetTag: f.ID}, newReservationID()
		ids, err := s.draw(c, l, d)
		if len(ids) > 0 {
			f.Launched, d.count = append(f.Launched, fleetLaunch{pool, d.lifecycle, l.Data.InstanceType, ids}), d.count-len(ids)
		}
		if refusal, refused := errors.AsType[*api.Error](inEC2Terms(err)); refused && refusal.Code != api.AccessDenied {
			f.Failures = append(f.Failures, fleetFailure{pool, d.lifecycle, refusal.Code.Name, refusal.Message})
		} else if err != nil {
			return err
		}
	}
	return nil
}

// draw launches until the demand is met or the pool refuses, and returns what it got in either case.
func (s *Service) draw(c *api.Call, l launch, d demand) (ids []string, err error) {
	switch err = s.permitLaunch(c, l); {
	case err != nil:
	case d.lifecycle == spotMarket:
		err = s.ensureSpotRole(c)
	case l.Data.MarketType == spotMarket:
		err = invalidFleet.Errorf("The launch template %s asks for Spot, and so cannot give On-Demand capacity.", l.TemplateID)
	}
	if err == nil && l.subnetID == "" {
		l.subnetID, err = defaultSubnet(c, l.Data.AvailabilityZone)
	}
	for ; err == nil && l.index < d.count; l.index++ {
		var i Instance
		if i, err = s.start(c, l); err == nil {
			ids = append(ids, i.ID)
		}
	}
	return ids, err
}
