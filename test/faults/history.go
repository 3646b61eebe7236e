// Package faults breaks an installation of several hosts while clients use it, and then judges what they saw.
package faults

import (
	"slices"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// Access is one read or write of a register. No value is written twice, and a register starts empty.
type Access struct {
	Register   string
	Write      bool
	Value      string
	Start, End time.Time
	// Failed means that the client got no good answer. A write may have landed all the same, at any later time.
	Failed bool
}

// History collects accesses from many clients.
type History struct {
	mu       sync.Mutex
	accesses []Access
}

// Add records an access that has ended.
func (h *History) Add(a Access) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.accesses = append(h.accesses, a)
}

// Accesses returns what has been recorded so far.
func (h *History) Accesses() []Access {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.accesses)
}

var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(Access)
		return a.Write || a.Value == state, a.Value
	},
}

// Judge returns, by register, the accesses that no single order explains. One that the checker
// cannot decide in time counts among them.
func Judge(accesses []Access) map[string][]Access {
	byRegister := map[string][]Access{}
	for _, a := range accesses {
		byRegister[a.Register] = append(byRegister[a.Register], a)
	}
	for name, own := range byRegister {
		if porcupine.CheckOperationsTimeout(register, operations(own), time.Minute) == porcupine.Ok {
			delete(byRegister, name)
		}
	}
	return byRegister
}

// operations settles each failed write by the reads: one that nobody saw may as well never have
// happened, and one that was seen had landed by the end of the first read that saw it.
func operations(accesses []Access) (all []porcupine.Operation) {
	firstSeen := map[string]time.Time{}
	for _, a := range accesses {
		if seen, ok := firstSeen[a.Value]; !a.Write && !a.Failed && (!ok || a.End.Before(seen)) {
			firstSeen[a.Value] = a.End
		}
	}
	origin := accesses[0].Start
	for _, a := range accesses {
		if seen, ok := firstSeen[a.Value]; a.Failed && a.Write && ok && seen.After(a.Start) {
			a.End = seen
		} else if a.Failed {
			continue
		}
		all = append(all, porcupine.Operation{Input: a, Call: int64(a.Start.Sub(origin)), Return: int64(a.End.Sub(origin))})
	}
	return all
}
