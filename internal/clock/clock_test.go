package clock_test

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAdvancesAddUpAndOutliveTheServer(t *testing.T) {
	db := storetest.Open(t)
	first, err := clock.Open(t.Context(), db, clock.Fast)
	if err = errors.Join(err, first.Advance(t.Context(), 24*time.Hour), first.Advance(t.Context(), 48*time.Hour)); err != nil {
		t.Fatal(err)
	}
	for _, by := range []time.Duration{0, -time.Second, math.MaxInt64} {
		if err := first.Advance(t.Context(), by); !errors.Is(err, clock.RangeError{By: by}) {
			t.Errorf("advancing by %s: %v", by, err)
		}
	}
	second, err := clock.Open(t.Context(), db, clock.AWS)
	if err != nil {
		t.Fatal(err)
	}
	if ahead := time.Until(second.Now()).Round(time.Hour); ahead != 72*time.Hour {
		t.Errorf("the clock is %s ahead", ahead)
	}
	if fast, slow := first.Pause(time.Minute), second.Pause(time.Minute); fast != time.Second || slow != time.Minute {
		t.Errorf("a minute's pause lasts %s and %s", fast, slow)
	}
}
