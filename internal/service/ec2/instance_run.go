package ec2

import (
	"cmp"
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// maxRun is the most instances that one request starts.
const maxRun = 100

type runInput struct {
	request
	dataView
	MinCount, MaxCount    int `wire:",required"`
	SubnetID, ClientToken string
	LaunchTemplate        struct {
		templateRef
		Version string
	}
}

func (s *Service) runInstances(c *api.Call, in runInput) (out reservationView, err error) {
	l, invalid := in.launch(c)
	if err := cmp.Or(s.permitLaunch(c, l), permitTagsAtLaunch(c, "RunInstances", in.TagSpecifications), invalid, in.endDryRun()); err != nil {
		return out, err
	}
	token := api.ClientToken{Operation: "RunInstances", Token: in.ClientToken, Arguments: in}
	id, err := replayedID(c, token)
	if err == nil && id == "" {
		id, err = l.reservationID, s.startMany(c, l, in.MinCount, min(in.MaxCount, maxRun))
		if err == nil {
			err = c.Remember(token, id)
		}
	}
	if err != nil {
		return out, err
	}
	views, err := reservationViews(c)
	return firstOrZero(joinReservations(slices.DeleteFunc(views, func(r reservationView) bool { return r.ReservationID != id }))), err
}

func permitTagsAtLaunch(c *api.Call, action string, specs []TagSpecification) error {
	for _, spec := range specs {
		keys := append(api.RequestTagKeys(setOf(spec.Tags)), api.NewKey("ec2:CreateAction", action))
		if err := (kind{name: spec.ResourceType}).target("*", keys...).authorize(c, "CreateTags"); err != nil {
			return err
		}
	}
	return nil
}

func (in runInput) launch(c *api.Call) (l launch, err error) {
	if in.MinCount < 1 || in.MinCount > min(in.MaxCount, maxRun) {
		return l, invalidValue.Errorf("MinCount must be at least 1, and at most MaxCount and %d.", maxRun)
	}
	own, err := in.data()
	if err != nil {
		return l, err
	}
	if in.LaunchTemplate.templateRef != (templateRef{}) {
		t, err := in.LaunchTemplate.find(c)
		if err != nil {
			return l, err
		}
		v, err := t.versionCalled(c.Tx, in.LaunchTemplate.Version)
		if err != nil {
			return l, err
		}
		l.TemplateVersion = TemplateVersion{t.ID, t.Name, v.Version, v.TemplateData}
	}
	// Tags add to the template's, where everything else replaces it.
	own.TagSpecifications = slices.Concat(l.Data.TagSpecifications, own.TagSpecifications)
	l.Data, l.reservationID = l.Data.overlaid(own), newReservationID()
	if l.subnetID = cmp.Or(in.SubnetID, l.Data.SubnetID()); l.subnetID == "" {
		l.subnetID, err = defaultSubnet(c, l.Data.AvailabilityZone)
	}
	return l, cmp.Or(l.Data.check(), err)
}

func defaultSubnet(c *api.Call, zone string) (string, error) {
	subnet, err := subnets.One(c.Tx, "WHERE scope = $1 AND is_default AND (zone = $2 OR $2 = '') ORDER BY zone", c.Scope, zone)
	if errors.Is(err, store.ErrNotFound) {
		return "", code("MissingInput").Errorf("There is no default subnet for this launch. Specify a SubnetId.")
	}
	return subnet.ID, err
}

// startMany starts as many instances as the subnet has addresses for.
func (s *Service) startMany(c *api.Call, l launch, least, most int) error {
	if l.Data.MarketType == spotMarket {
		if err := s.ensureSpotRole(c); err != nil {
			return err
		}
	}
	for l.index = 0; l.index < most; l.index++ {
		_, err := s.start(c, l)
		switch {
		case InsufficientFreeAddresses.Is(err) && l.index >= least:
			return nil
		case err != nil:
			return inEC2Terms(err)
		}
	}
	return nil
}

// inEC2Terms replaces the Booter's code, which EC2 does not have.
func inEC2Terms(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.InvalidParameter {
		return invalidValue.Errorf("%s", refusal.Message)
	}
	return err
}
