package apply

import (
	"encoding/json"
	"errors"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestWithoutRemovesOnlyTheNamedField(t *testing.T) {
	for _, c := range []struct{ object, path, want string }{
		{`{"spec":{"paused":true,"replicas":2}}`, ".spec.replicas", `{"spec":{"paused":true}}`},
		{`{"labels":{"a":"1","a.b/c":"2"}}`, ".labels.a.b/c", `{"labels":{"a":"1"}}`},
		{`{"a":{"b":1},"ab":{"b":1}}`, ".ab.b", `{"a":{"b":1},"ab":{}}`},
		{`{"c":[{"image":"x","name":"a"},{"image":"y","name":"b"}]}`, `.c[name="b"].image`, `{"c":[{"image":"x","name":"a"},{"name":"b"}]}`},
		{`{"env":[{"name":"a\"],b=","value":"1"}]}`, `.env[name="a\"],b="].value`, `{"env":[{"name":"a\"],b="}]}`},
		{
			`{"ports":[{"name":"u","port":53,"protocol":"UDP"},{"name":"t","port":53}]}`, `.ports[port=53,protocol="TCP"].name`,
			`{"ports":[{"name":"u","port":53,"protocol":"UDP"},{"port":53}]}`,
		},
		{`{"c":[{"image":"x","name":"a"}]}`, `.c[name="b"].image`, `{"c":[{"image":"x","name":"a"}]}`},
	} {
		var value any
		if err := json.Unmarshal([]byte(c.object), &value); err != nil {
			t.Fatal(err)
		}
		found := without(value, c.path)
		if got, _ := json.Marshal(value); string(got) != c.want || found != (c.object != c.want) {
			t.Errorf("without %s: got %s, %t; want %s", c.path, got, found, c.want)
		}
	}
}

func TestOnlyAJudgementOfTheObjectIsARejection(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	for _, c := range []struct {
		err  error
		want bool
	}{
		{apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "a", nil), true},
		{apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, "a", field.ErrorList{field.Invalid(nil, "", "provided IP is already allocated")}), false},
		{apierrors.NewForbidden(pods, "a", errors.New("ValidatingAdmissionPolicy 'p' denied request")), true},
		{apierrors.NewForbidden(pods, "a", errors.New(`User "eks:slipway-executor" cannot patch resource "pods"`)), false},
		{apierrors.NewInternalError(errors.New("failed calling webhook")), false},
		{errors.New("connection refused"), false},
	} {
		if got := Rejected(Errors{{Err: errors.New("timeout")}, {Err: c.err}}); got != c.want {
			t.Errorf("Rejected(%v) = %t", c.err, got)
		}
	}
}
