package cloudtrail

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
)

const maxSelectors, maxAdvancedValues = 5, 500

// excludable has the only sources whose management events a trail can leave out.
var excludable = []string{"kms.amazonaws.com", "rdsdata.amazonaws.com"}

type selector struct {
	ReadWriteType                 string
	IncludeManagementEvents       *bool
	ExcludeManagementEventSources []string       `wire:",always"`
	DataResources                 []dataResource `wire:",always"`
}

type dataResource struct {
	Type   string
	Values []string
}

type advancedSelector struct {
	Name           string
	FieldSelectors []fieldSelector `wire:",required"`
}

type fieldSelector struct {
	Field                                            string `wire:",required"`
	Equals, NotEquals                                []string
	StartsWith, EndsWith, NotStartsWith, NotEndsWith []string
}

// basicSelectors has the default for a trail that was given none.
func (t trail) basicSelectors() []selector {
	if len(t.Selectors)+len(t.Advanced) == 0 {
		return []selector{{ReadWriteType: "All", IncludeManagementEvents: new(true)}}
	}
	return t.Selectors
}

func (t trail) customized() bool {
	basic := t.basicSelectors()
	return len(basic) != 1 || basic[0].ReadWriteType != "All" || len(basic[0].ExcludeManagementEventSources) > 0
}

func (t trail) selects(r journal.Record) bool {
	return slices.ContainsFunc(t.basicSelectors(), func(s selector) bool { return s.matches(r) }) ||
		slices.ContainsFunc(t.Advanced, func(s advancedSelector) bool { return s.matches(r) })
}

func (s selector) matches(r journal.Record) bool {
	return (s.ReadWriteType == "All" || r.ReadOnly == (s.ReadWriteType == "ReadOnly")) &&
		!slices.Contains(s.ExcludeManagementEventSources, journal.EventSource(r.Service))
}

func (s advancedSelector) matches(r journal.Record) bool {
	values := map[string]string{"eventCategory": "Management", "readOnly": strconv.FormatBool(r.ReadOnly), "eventSource": journal.EventSource(r.Service)}
	return !slices.ContainsFunc(s.FieldSelectors, func(f fieldSelector) bool {
		return len(f.Equals) > 0 && !slices.Contains(f.Equals, values[f.Field]) || slices.Contains(f.NotEquals, values[f.Field])
	})
}

func subset(values []string, of ...string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return !slices.Contains(of, v) })
}

func (s selector) check() error {
	switch {
	case len(s.DataResources) > 0:
		return api.NotBuilt("DataResources: it records no data events")
	case !*s.IncludeManagementEvents:
		return invalidSelectors.Errorf("An event selector must include management events or have data resources.")
	case !subset([]string{s.ReadWriteType}, "All", "ReadOnly", "WriteOnly"):
		return invalidSelectors.Errorf("ReadWriteType must be All, ReadOnly or WriteOnly.")
	case !subset(s.ExcludeManagementEventSources, excludable...):
		return invalidSelectors.Errorf("ExcludeManagementEventSources can hold only %v.", excludable)
	}
	return nil
}

func (s advancedSelector) check() error {
	i := slices.IndexFunc(s.FieldSelectors, func(f fieldSelector) bool { return f.Field == "eventCategory" })
	if i < 0 {
		return invalidSelectors.Errorf("An advanced event selector needs the field eventCategory.")
	}
	if category := s.FieldSelectors[i].Equals; !subset(category, "Management") {
		return api.NotBuilt("the eventCategory %.100v: it records only Management events", category)
	}
	for _, f := range s.FieldSelectors {
		if !f.valid() {
			return invalidSelectors.Errorf("The selector of %.100q is not valid. Management events are selected by eventCategory Equals, readOnly Equals, and eventSource NotEquals one of %v.", f.Field, excludable)
		}
	}
	return nil
}

func (f fieldSelector) valid() bool {
	if len(slices.Concat(f.StartsWith, f.EndsWith, f.NotStartsWith, f.NotEndsWith)) > 0 || (len(f.Equals) == 0) == (len(f.NotEquals) == 0) {
		return false
	}
	switch f.Field {
	case "eventCategory":
		return slices.Equal(f.Equals, []string{"Management"})
	case "readOnly":
		return len(f.Equals) == 1 && subset(f.Equals, "true", "false")
	case "eventSource":
		return len(f.Equals) == 0 && subset(f.NotEquals, excludable...)
	}
	return false
}

type trailNameInput struct {
	TrailName string `wire:",required"`
}

type selection struct {
	EventSelectors         []selector
	AdvancedEventSelectors []advancedSelector
}

type putSelectorsInput struct {
	trailNameInput
	selection
}

type selectorsOutput struct {
	TrailARN string
	selection
}

// complete fills in the defaults, and checks the result.
func (in selection) complete() (out selection, err error) {
	if (len(in.EventSelectors) == 0) == (len(in.AdvancedEventSelectors) == 0) || len(in.EventSelectors) > maxSelectors || len(in.AdvancedEventSelectors) > maxAdvancedValues {
		return out, invalidSelectors.Errorf("Give either 1 to %d EventSelectors, or 1 to %d AdvancedEventSelectors.", maxSelectors, maxAdvancedValues)
	}
	for _, s := range in.EventSelectors {
		s.ReadWriteType, s.IncludeManagementEvents = cmp.Or(s.ReadWriteType, "All"), cmp.Or(s.IncludeManagementEvents, new(true))
		out.EventSelectors, err = append(out.EventSelectors, s), cmp.Or(err, s.check())
	}
	for _, s := range in.AdvancedEventSelectors {
		out.AdvancedEventSelectors, err = append(out.AdvancedEventSelectors, s), cmp.Or(err, s.check())
	}
	return out, err
}

func putEventSelectors(c *api.Call, in putSelectorsInput) (out selectorsOutput, err error) {
	t, err := openHome(c, "PutEventSelectors", in.TrailName)
	if err != nil {
		return out, err
	}
	if out.selection, err = in.complete(); err != nil {
		return out, err
	}
	out.TrailARN, t.Selectors, t.Advanced = t.arn(), out.EventSelectors, out.AdvancedEventSelectors
	return out, trails.Update(c.Tx, t)
}

func getEventSelectors(c *api.Call, in trailNameInput) (selectorsOutput, error) {
	t, err := open(c, "GetEventSelectors", in.TrailName)
	return selectorsOutput{t.arn(), selection{t.basicSelectors(), t.Advanced}}, err
}

// getInsightSelectors has AWS's answer for a trail without Insights, which cannot be turned on here.
func getInsightSelectors(c *api.Call, in trailNameInput) (api.None, error) {
	t, err := open(c, "GetInsightSelectors", in.TrailName)
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, insightsOff.Errorf("Trail %s does not have CloudTrail Insights enabled.", t.arn())
}
