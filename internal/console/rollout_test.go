package console

import (
	"fmt"
	"slices"
	"testing"
)

func TestStagesFollowTheLanes(t *testing.T) {
	for want, edit := range map[string]func(*Rollout){
		"[Done Done Under way Under way]":           func(*Rollout) {},
		"[Under way Not begun Not begun Not begun]": func(r *Rollout) { r.Lanes = nil },
		"[Skipped Done Stopped Stopped]":            func(r *Rollout) { r.Minimal, r.Failure = true, "PodEvictionFailure" },
		"[Done Done Done Done]":                     func(r *Rollout) { r.Active = false },
	} {
		r := fixture{}.rollout()
		edit(&r)
		var got []string
		for _, s := range r.Stages() {
			got = append(got, s.State.Label)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTracksShareOneTimeAxis(t *testing.T) {
	var got []string
	for _, track := range (fixture{}).rollout().Tracks() {
		line := track.ID + " " + track.State.Label
		for _, b := range track.Bars {
			line += fmt.Sprintf(" %s:%.0f+%.0f", b.Kind, b.X, b.Width)
		}
		got = append(got, line)
	}
	if want := []string{
		"i-1 Gone old:0+26 cordon:26+4 drain:30+18 drain:48+2 terminate:50+8",
		"i-2 Draining old:0+26 cordon:26+34 drain:60+40",
		"i-3 Up to date surge:2+18 new:20+80",
		"i-4 Up to date surge:2+24 new:26+74",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
