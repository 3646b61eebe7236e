package console

import "strings"

// Tone is how a state should strike the reader. Each has a shape as well as a colour.
type Tone string

// The tones.
const (
	Good Tone = "good"
	Busy Tone = "busy"
	Warn Tone = "warn"
	Bad  Tone = "bad"
	Idle Tone = "idle"
)

// State is a status in words, with its tone.
type State struct {
	Tone  Tone
	Label string
}

// StateOf reads a status of the EKS API, such as CREATE_FAILED, or a machine's phase.
func StateOf(status string) State {
	words := strings.ToLower(strings.ReplaceAll(status, "_", " "))
	if words == "" {
		return State{Idle, "Unknown"}
	}
	s := State{Busy, strings.ToUpper(words[:1]) + words[1:]}
	switch {
	case words == "active" || words == "running":
		s.Tone = Good
	case words == "degraded" || words == "stopped":
		s.Tone = Warn
	case words == "lost" || strings.HasSuffix(words, "failed"):
		s.Tone = Bad
	}
	return s
}
