package ec2

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// Every Region and zone is open to every account.
const noOptIn = "opt-in-not-required"

// zoneLetters has the Regions whose zones are not a, b and c.
var zoneLetters = map[string]string{
	"ap-northeast-1": "acd", "ap-northeast-2": "abcd", "ca-central-1": "abd",
	"us-east-1": "abcdef", "us-west-1": "ac", "us-west-2": "abcd",
}

var compass = strings.NewReplacer("north", "n", "south", "s", "east", "e", "west", "w", "central", "c", "-", "")

type zone struct {
	ZoneName, ZoneID, ZoneType, State, OptInStatus string
	RegionName, GroupName, NetworkBorderGroup      string
	Messages                                       []struct{} `wire:",always"`
}

func zonesOf(region string) []zone {
	var zones []zone
	for i, letter := range cmp.Or(zoneLetters[region], "abc") {
		zones = append(zones, zone{
			ZoneName: region + string(letter), ZoneID: fmt.Sprintf("%s-az%d", compass.Replace(region), i+1),
			ZoneType: "availability-zone", State: "available", OptInStatus: noOptIn,
			RegionName: region, GroupName: region + "-zg-1", NetworkBorderGroup: region,
		})
	}
	return zones
}

// chooseZone finds a zone by its name or its id. With neither, it is the Region's first.
func chooseZone(region, name, id string) (zone, error) {
	if name != "" && id != "" {
		return zone{}, invalidCombination.Errorf("Specify either AvailabilityZone or AvailabilityZoneId, not both.")
	}
	zones := zonesOf(region)
	for _, z := range zones {
		if cmp.Or(name, z.ZoneName) == z.ZoneName && cmp.Or(id, z.ZoneID) == z.ZoneID {
			return z, nil
		}
	}
	return zone{}, invalidValue.Errorf("The availability zone '%.100s' is invalid. The zones of %s are: %s.", name+id, region,
		strings.Join(mapped(zones, func(z zone) string { return z.ZoneName + " (" + z.ZoneID + ")" }), ", "))
}

func (z zone) key() string { return z.ZoneName }

func (z zone) attributes() filter.Attributes {
	return filter.Attributes{
		"zone-name": {z.ZoneName}, "zone-id": {z.ZoneID}, "zone-type": {z.ZoneType}, "state": {z.State},
		"opt-in-status": {z.OptInStatus}, "region-name": {z.RegionName}, "group-name": {z.GroupName},
		"network-border-group": {z.NetworkBorderGroup},
	}
}

type describeZonesInput struct {
	selection
	ZoneNames, ZoneIDs   []string
	AllAvailabilityZones bool // adds none, since none needs an opt-in
}

type describeZonesOutput struct{ AvailabilityZones []zone }

func describeAvailabilityZones(c *api.Call, in describeZonesInput) (out describeZonesOutput, err error) {
	zones, err := listing[zone]{
		action: "DescribeAvailabilityZones", ids: in.ZoneNames,
		missing: func(name string) error { return invalidValue.Errorf("Invalid availability zone: [%.100s]", name) },
		load:    func(c *api.Call) ([]zone, error) { return zonesOf(c.Scope.Region), nil },
	}.selected(c, in.selection)
	if err != nil {
		return out, err
	}
	for _, id := range in.ZoneIDs {
		if _, err := chooseZone(c.Scope.Region, "", id); err != nil {
			return out, err
		}
	}
	out.AvailabilityZones = slices.DeleteFunc(zones, func(z zone) bool { return len(in.ZoneIDs) > 0 && !slices.Contains(in.ZoneIDs, z.ZoneID) })
	return out, nil
}

type regionView struct{ RegionName, Endpoint, OptInStatus string }

func (v regionView) key() string { return v.RegionName }

func (v regionView) attributes() filter.Attributes {
	return filter.Attributes{"region-name": {v.RegionName}, "endpoint": {v.Endpoint}, "opt-in-status": {v.OptInStatus}}
}

type describeRegionsInput struct {
	selection
	RegionNames []string
	AllRegions  bool // adds none, since none needs an opt-in
}

type describeRegionsOutput struct{ Regions []regionView }

func describeRegions(c *api.Call, in describeRegionsInput) (out describeRegionsOutput, err error) {
	show := func(name string) regionView { return regionView{name, "ec2." + name + ".amazonaws.com", noOptIn} }
	out.Regions, err = listing[regionView]{
		action: "DescribeRegions", ids: in.RegionNames,
		missing: func(name string) error { return invalidValue.Errorf("Invalid region: [%.100s]", name) },
		load:    func(*api.Call) ([]regionView, error) { return mapped(api.Regions(), show), nil },
	}.selected(c, in.selection)
	return out, err
}
