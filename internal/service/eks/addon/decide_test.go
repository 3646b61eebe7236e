package addon

import (
	"errors"
	"flag"
	"reflect"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
)

var (
	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

	// events names outcomes for scripts.
	events = map[string]outcome{
		"ok":            {},
		"unobserved":    {health: apply.Health{State: apply.Unobserved}},
		"starting":      {health: apply.Health{State: apply.Progressing, Diagnosis: "image is slow"}},
		"unschedulable": {health: apply.Health{State: apply.Unschedulable, Diagnosis: "no nodes"}},
		"crashing":      {health: apply.Health{State: apply.Crashing, Diagnosis: "bad\x00 Corefile\xff"}},
		"finalizer":     {waiting: true},
		"down":          {err: errors.New("connection refused")},
		"conflict":      {err: apply.Errors{{Err: &apply.ConflictError{}}}},
		"webhook":       {err: apply.Errors{{Err: errors.New(`failed calling webhook "guard"`)}}},
		"warming":       {err: apply.Errors{{Err: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("not yet ready to handle request"))}}},
		"quota":         {err: apply.Errors{{Err: apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("exceeded quota"))}}},
		"denied":        {err: apply.Errors{{Err: apierrors.NewBadRequest("policy says no")}}},
	}
)

func creating() addon { return addon{Version: "old"}.commanded(Creating, checking, start) }

func updating(prior Status) addon {
	a := addon{Version: "old", Installed: prior != CreateFailed, NextVersion: "new", UpdateID: "u", PriorStatus: prior}
	return a.commanded(Updating, checking, start)
}

// play feeds an add-on the named events. One that ends in "!" comes at the step's deadline.
func play(a addon, script string) (v verdict) {
	for name := range strings.FieldsSeq(script) {
		name, late := strings.CutSuffix(name, "!")
		now := start
		if late {
			now = a.Deadline
		}
		v = decide(a, events[name], now)
		a = v.addon
	}
	return v
}

func TestDecide(t *testing.T) {
	deleting := addon{Version: "old"}.commanded(Deleting, removing, start)
	for _, c := range []struct {
		from   addon
		script string
		want   string // the status, step, version and issue, and then the Update's end
	}{
		{creating(), "ok ok unobserved starting", "CREATING await old"},
		{creating(), "down ok down ok starting ok", "ACTIVE keep old"},
		{creating(), "ok ok unschedulable", "DEGRADED keep old InsufficientNumberOfReplicas"},
		{creating(), "ok ok unschedulable ok", "ACTIVE keep old"},
		{creating(), "ok ok starting!", "DEGRADED keep old InsufficientNumberOfReplicas"},
		{creating(), "conflict ok", "CREATE_FAILED stop old ConfigurationConflict"},
		{creating(), "warming ok warming ok ok", "ACTIVE keep old"},
		{creating(), "warming!", "CREATE_FAILED stop old ClusterUnreachable"},
		{creating(), "quota", "CREATE_FAILED stop old AdmissionRequestDenied"},
		{creating(), "down!", "CREATE_FAILED stop old ClusterUnreachable"},
		{creating(), "ok! ok! ok!", "ACTIVE keep old"},
		{creating(), "ok ok ok down unobserved", "ACTIVE keep old"},
		{creating(), "ok ok ok denied", "DEGRADED keep old AdmissionRequestDenied"},

		{updating(Active), "ok ok ok", "ACTIVE keep new / Successful"},
		{updating(Active), "conflict", "ACTIVE keep old / ConfigurationConflict"},
		{updating(Active), "ok denied ok ok", "ACTIVE keep old / AdmissionRequestDenied"},
		{updating(Active), "ok ok crashing ok starting ok", "ACTIVE keep old / InsufficientNumberOfReplicas"},
		{updating(Active), "ok ok unschedulable", "UPDATING await old"},
		{updating(Active), "ok ok unschedulable!", "UPDATING revert old InsufficientNumberOfReplicas"},
		{updating(Active), "ok ok crashing ok starting!", "UPDATE_FAILED stop old InsufficientNumberOfReplicas / InsufficientNumberOfReplicas"},
		{updating(Active), "ok ok crashing denied ok ok", "UPDATE_FAILED stop old InsufficientNumberOfReplicas"},
		{updating(Degraded), "ok ok unschedulable", "DEGRADED keep new InsufficientNumberOfReplicas / Successful"},
		{updating(UpdateFailed), "conflict", "UPDATE_FAILED stop old ConfigurationConflict / ConfigurationConflict"},
		{updating(CreateFailed), "ok ok ok", "ACTIVE keep new / Successful"},
		{updating(CreateFailed), "ok ok crashing", "UPDATE_FAILED stop old InsufficientNumberOfReplicas / InsufficientNumberOfReplicas"},

		{deleting, "finalizer! down!", "DELETING remove old"},
		{deleting, "finalizer ok", "DELETING remove old gone"},
		{deleting, "webhook! down", "DELETING remove old AdmissionRequestDenied"},
		{deleting, "webhook finalizer", "DELETING remove old"},
		{deleting, "denied", "DELETE_FAILED stop old AdmissionRequestDenied"},
	} {
		if got := summary(play(c.from, c.script)); got != c.want {
			t.Errorf("from %s after %q: got %q, want %q", c.from.Status, c.script, got, c.want)
		}
	}
}

func summary(v verdict) string {
	words := []string{string(v.addon.Status), string(v.addon.Step), v.addon.Version, v.addon.Code}
	switch {
	case v.gone:
		words = append(words, "gone")
	case v.ended != "" && v.failure != nil:
		words = append(words, "/", v.failure.ErrorCode)
	case v.ended != "":
		words = append(words, "/ Successful")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestAFailedRollbackKeepsBothDiagnoses(t *testing.T) {
	v := play(updating(Active), "ok ok crashing denied")
	for _, message := range []string{v.addon.Message, v.failure.ErrorMessage} {
		if !strings.Contains(message, "bad Corefile?") || !strings.Contains(message, "policy says no") {
			t.Errorf("the message is %q", message)
		}
	}
}

func TestEveryUpdateEndsOnceAndThenRests(t *testing.T) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		t.Fatal(err)
	}
	event := rapid.SampledFrom(strings.Fields("ok ok ok unobserved starting unschedulable crashing down conflict denied"))
	rapid.Check(t, func(t *rapid.T) {
		a := updating(rapid.SampledFrom([]Status{Active, Degraded, CreateFailed, UpdateFailed}).Draw(t, "prior"))
		script := rapid.SliceOf(event).Draw(t, "in time")
		for range 5 { // the number of steps
			script = append(script, event.Draw(t, "late")+"!")
		}
		ends, succeeded := 0, false
		for _, name := range script {
			v := play(a, name)
			if a = v.addon; v.ended != "" {
				ends, succeeded = ends+1, v.failure == nil
			}
			if (a.Status == Updating) != (ends == 0) || (a.Version == "new") != succeeded {
				t.Fatalf("after %s: %d ends, succeeded %t, %+v", name, ends, succeeded, a)
			}
		}
		last := event.Draw(t, "at rest")
		if a = play(a, last).addon; ends != 1 || !reflect.DeepEqual(play(a, last), verdict{addon: a}) {
			t.Fatalf("%d ends, or the same outcome asks for a second write: %+v", ends, a)
		}
	})
}
