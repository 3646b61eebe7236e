// Package check holds the assertions that tests share.
package check

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Must returns a call's value, and panics if the call failed. It takes no T, so that it can wrap the call.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// ErrorOf returns a call's error, and drops its value.
func ErrorOf[V any](_ V, err error) error { return err }

// OK ends the test if err is not nil.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal ends the test unless got == want.
func Equal[V comparable](t testing.TB, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// DeepEqual ends the test, and shows the difference, unless the values have the same content.
func DeepEqual[V any](t testing.TB, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// ErrorSays fails the test unless err is an error with each of these texts in it.
func ErrorSays(t testing.TB, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want one with %q", texts)
		return
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %q, want %q in it", err, text)
		}
	}
}
