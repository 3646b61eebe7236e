package cloudcontrol

import (
	"errors"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

func FuzzPatch(f *testing.F) {
	for _, seed := range []string{
		`[{"op":"add","path":"/List/-","value":{"a":1}}]`, `[{"op":"copy","from":"/List","path":"/List/0"}]`, `[{"op":"test","path":"/List/1","value":[null]}]`,
		`[{"op":"remove","path":"/Arn"}]`, `[null]`, `[{"op":1}]`, "\uFEFF[]",
	} {
		f.Add(seed)
	}
	state := resource.State{Properties: resource.Properties{"List": []any{"a", []any{}}}, Attributes: map[string]any{"Arn": "x", "Outer.Inner": "y"}}
	f.Fuzz(func(t *testing.T, patch string) {
		properties, err := patched(state, patch)
		if _, refusal := errors.AsType[*api.Error](err); err != nil && !refusal || properties["Arn"] != nil {
			t.Fatalf("got %v, %v", properties, err)
		}
	})
}
