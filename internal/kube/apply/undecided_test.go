package apply

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAnAddressThatALostCreateHoldsIsNoRejection(t *testing.T) {
	for detail, want := range map[string]bool{
		"failed to allocate IP 172.20.0.10: provided IP is already allocated": false,
		"the provided IP is not in the valid range":                           true,
	} {
		err := apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, "kube-dns", field.ErrorList{field.Invalid(field.NewPath("spec", "clusterIPs"), "", detail)})
		if got := Rejected(err); got != want {
			t.Errorf("%s: rejected is %t", detail, got)
		}
	}
}
