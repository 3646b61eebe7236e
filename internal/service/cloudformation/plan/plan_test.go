package plan_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

func TestReachedTrustsWhatIsSeenAndOtherwiseTheAssumption(t *testing.T) {
	from := plan.Spec{Properties: resource.Properties{"Applied": "1", "NotApplied": "1", "Unseen": "1"}}
	to := plan.Spec{Properties: resource.Properties{"Applied": "2", "NotApplied": "2", "Unseen": "2", "NotAdded": "2"}}
	got := plan.Reached(to, from, resource.Properties{"Applied": "2", "NotApplied": "1"})
	if diff := cmp.Diff(resource.Properties{"Applied": "2", "NotApplied": "1", "Unseen": "2"}, got.Properties); diff != "" {
		t.Error(diff)
	}
}

func TestOrderSurvivesCyclesAndSkipsStrangers(t *testing.T) {
	got := plan.Order(map[string][]string{"a": {"c", "stranger"}, "b": nil, "c": {"b", "a"}})
	if diff := cmp.Diff([]string{"b", "c", "a"}, got); diff != "" {
		t.Error(diff)
	}
}
