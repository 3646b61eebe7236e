package node

import (
	"sync/atomic"
	"time"
)

// Watch covers the start of a watch on Kubernetes. An object that a pass has listed, and that goes
// before the watch has made its own list, is never reported. The zero value has heard nothing.
type Watch struct{ heard atomic.Bool }

// Calls returns the function to give to the watch.
func (w *Watch) Calls(wake func()) func(name string) {
	return func(string) {
		w.heard.Store(true)
		wake()
	}
}

// Recheck says how soon to repeat a pass that listed so many objects, or 0 if the watch will report their changes.
func (w *Watch) Recheck(listed int) time.Duration {
	if listed == 0 || w.heard.Load() {
		return 0
	}
	return startPoll
}
