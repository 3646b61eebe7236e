package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

func TestNextStepOfACreation(t *testing.T) {
	now := time.Now()
	ahead, past := now.Add(time.Minute), now.Add(-time.Minute)
	refused := errors.New("connection refused")
	for name, c := range map[string]struct {
		change   func(*observation)
		deadline time.Time
		want     stepKind
		says     string
	}{
		"ready":                    {func(*observation) {}, ahead, activate, ""},
		"ready after the deadline": {func(*observation) {}, past, activate, ""},
		"fetching has no deadline": {func(o *observation) { o.machine.Phase = fleet.Installing }, time.Time{}, wait, ""},
		"fetching again":           {func(o *observation) { o.machine.Phase = fleet.Installing }, past, stopDeadline, ""},
		"booted":                   {func(o *observation) { o.notReady = refused }, time.Time{}, startDeadline, ""},
		"starting":                 {func(o *observation) { o.notReady = refused }, ahead, wait, ""},
		"no endpoint yet":          {func(o *observation) { o.forward.Port = 0 }, ahead, wait, ""},
		"scheduler not started":    {func(o *observation) { o.programs[1].Running = false }, ahead, wait, ""},
		"one crash":                {func(o *observation) { o.notReady, o.programs[0].Exits = refused, 1 }, ahead, wait, ""},
		"too late":                 {func(o *observation) { o.notReady = refused }, past, fail, "connection refused"},
		"refused by its host": {func(o *observation) {
			o.machine = fleet.Status{Phase: fleet.Failed, Problem: "too little memory"}
		}, time.Time{}, fail, "too little memory"},
		"the first program down is quoted": {func(o *observation) {
			o.notReady = refused
			o.programs[0] = fleet.ProgramStatus{Name: "etcd", Exits: 2, LastLine: "disk full"}
			o.programs[1] = fleet.ProgramStatus{Name: "kube-scheduler", Exits: 3, LastLine: "no API server"}
		}, ahead, fail, "disk full"},
	} {
		seen := observation{
			machine: fleet.Status{Phase: fleet.Running}, forward: fleet.Forward{Port: 1},
			programs: []fleet.ProgramStatus{{Name: "etcd", Running: true}, {Name: "kube-scheduler", Running: true}},
		}
		c.change(&seen)
		if got := nextStep(seen, c.deadline, now); got.kind != c.want || !strings.Contains(got.issue.message, c.says) {
			t.Errorf("%s: got %+v, want kind %d saying %q", name, got, c.want, c.says)
		}
	}
}

func TestADeadlineBindsOnlyIfItPassesUnderAServer(t *testing.T) {
	now := time.Now()
	began := now.Add(-time.Minute)
	booting := observation{machine: fleet.Status{Phase: fleet.Running}, notReady: errors.New("connection refused")}
	for after, want := range map[time.Duration]stepKind{-time.Hour: startDeadline, time.Second: fail, time.Hour: wait} {
		if got := nextStep(booting, binding(began.Add(after), began), now); got.kind != want {
			t.Errorf("a deadline %s after the server's start: got %+v, want kind %d", after, got, want)
		}
	}
}
