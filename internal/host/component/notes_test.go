package component

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestTheFirstNoteOfANameStays(t *testing.T) {
	f := newFixture(t)
	check.OK(t, f.Remember(t.Context(), "a", []byte("first")))
	check.OK(t, f.Remember(t.Context(), "a", []byte("second")))
	check.Equal(t, string(check.Must(f.Recall(t.Context(), "a"))), "first")
	_, err := f.Recall(t.Context(), "b")
	check.Equal(t, errors.Is(err, fs.ErrNotExist), true)
}
