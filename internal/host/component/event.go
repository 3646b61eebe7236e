package component

import (
	"fmt"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// Phase is how far an install has come.
type Phase int

// A source reports Started, then any amount of progress, and then Failed or Installed.
const (
	Started     Phase = iota
	Downloading       // Done and Total count bytes
	Resolving         // Done counts the Go modules fetched
	Compiling         // Done and Total count Go packages
	Failed            // Err says why; the next source, if any, is tried
	Installed
)

// Event reports on the install of one component.
type Event struct {
	Component pinned.Component
	Source    Source
	Phase     Phase
	Done      int64
	Total     int64 // zero when unknown
	Err       error
}

// String is a line for a person who is waiting.
func (e Event) String() string {
	return fmt.Sprintf("%s %s: %s", e.Component.Name, e.Component.Version, e.Detail())
}

// Detail is String without the component's name.
func (e Event) Detail() string {
	const mb = 1e6
	switch e.Phase {
	case Started:
		return map[Source]string{Conda: "fetching from conda-forge", Release: "downloading", Build: "building from source"}[e.Source]
	case Downloading:
		if e.Total == 0 {
			return fmt.Sprintf("downloaded %.1f MB", float64(e.Done)/mb)
		}
		return fmt.Sprintf("downloaded %.1f of %.1f MB", float64(e.Done)/mb, float64(e.Total)/mb)
	case Resolving:
		return fmt.Sprintf("fetching Go module %d", e.Done)
	case Compiling:
		return fmt.Sprintf("compiling package %d of %d", e.Done, e.Total)
	case Failed:
		return fmt.Sprintf("source %s failed: %v", e.Source, e.Err)
	default:
		return fmt.Sprintf("installed (%s)", e.Source)
	}
}
