// Package harness drives the built slipway binary, with real Kubernetes and real clients, through
// public interfaces. A package that uses it calls testenv.Main, or testenv.Enter and testenv.Exit.
//
// Start gives a test a server of its own, and Shared a running cluster that it must not disturb.
// Helpers end the test when something goes wrong, except those that return an error or a Result.
package harness

import (
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"
)

// T is the part of testing.TB that the harness uses.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any) // does not return
	Failed() bool
	Cleanup(func())
}

// Patience is how long Eventually waits. It is no measure of speed: it allows for a busy host.
const Patience = 3 * time.Minute

// Eventually calls check until it returns nil, and otherwise ends the test with its last error.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", Patience, what, err)
		}
		time.Sleep(pause)
	}
}

// Equal is a check for Eventually.
func Equal[V comparable](got, want V) error {
	if got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return nil
}

// Check ends the test if err is not nil.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Scope is a T outside any test, for a program or for what several tests share.
type Scope struct {
	err      error
	cleanups []func()
}

// Do runs fn, which may use the scope as its T, and returns the scope's first failure.
func (s *Scope) Do(fn func()) error {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	<-done
	return s.err
}

// Close runs the clean-ups, newest first, and returns the scope's first failure.
func (s *Scope) Close() error {
	for _, cleanup := range slices.Backward(s.cleanups) {
		_ = s.Do(cleanup) // returned below
	}
	s.cleanups = nil
	return s.err
}

// Helper does nothing.
func (s *Scope) Helper() {}

// Logf writes to standard error.
func (s *Scope) Logf(format string, args ...any) { log.Printf(format, args...) }

// Fatalf ends the function that Do is running.
func (s *Scope) Fatalf(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
	runtime.Goexit()
}

// Failed reports whether Fatalf has been called.
func (s *Scope) Failed() bool { return s.err != nil }

// Cleanup registers a function for Close.
func (s *Scope) Cleanup(fn func()) { s.cleanups = append(s.cleanups, fn) }
