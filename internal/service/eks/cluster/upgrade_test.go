package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

func TestUpgradeTurnsBackAndThenGivesUp(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	running := fleet.Status{Phase: fleet.Running}
	var (
		fetching = observation{machine: fleet.Status{Phase: fleet.Installing}}
		unbuilt  = observation{machine: fleet.Status{Phase: fleet.Failed, Problem: "checksum mismatch"}}
		starting = observation{machine: running, notReady: errors.New("refused")}
		serving  = observation{machine: running, forward: fleet.Forward{Port: 1}}
		crashing = observation{machine: running, notReady: errors.New("refused"), programs: []fleet.ProgramStatus{{Exits: maxExits, LastLine: "unknown flag"}}}

		ordered   = upgrade{}
		late      = upgrade{Deadline: now.Add(-time.Second)}
		returning = upgrade{Failure: "why"}
	)
	for name, test := range map[string]struct {
		from        upgrade
		seen        observation
		over, timed bool
		failure     string
	}{
		"a long fetch has no deadline": {from: ordered, seen: fetching},
		"nor has a second fetch":       {from: late, seen: fetching},
		"a start has":                  {from: ordered, seen: starting, timed: true},
		"success":                      {from: ordered, seen: serving},
		"a failed fetch":               {from: ordered, seen: unbuilt, failure: "checksum mismatch"},
		"a crash loop":                 {from: late, seen: crashing, failure: "unknown flag"},
		"no answer in time":            {from: late, seen: starting, failure: "not ready within"},
		"the old version starting":     {from: returning, seen: starting, timed: true, failure: "why"},
		"the old version back":         {from: returning, seen: serving, failure: "why"},
		"the old version broken too":   {from: returning, seen: crashing, over: true, failure: "why"},
	} {
		got, over := test.from.next(test.seen, now)
		if over != test.over || got.Deadline.IsZero() == test.timed ||
			!strings.Contains(got.Failure, test.failure) || (got.Failure == "") != (test.failure == "") {
			t.Errorf("%s: got %+v, over: %t", name, got, over)
		}
	}
}

func TestUpgradeMovesExactlyOneMinor(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"1.32", "1.34"}: "Unsupported Kubernetes minor version update from 1.32 to 1.34",
		{"1.34", "1.33"}: "Unsupported Kubernetes minor version update from 1.34 to 1.33",
		{"1.33", "1.33"}: "already at",
	} {
		if err := checkOneMinor(pair[0], pair[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", pair, err)
		}
	}
	if err := checkOneMinor("1.33", "1.34"); err != nil {
		t.Error(err)
	}
}
