package gateway

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// sender is a connection on which a piece of a body arrives at each interval. Like a chunked body, it fills what it is given.
type sender struct {
	http.ResponseWriter
	size, piece int
	interval    time.Duration

	sent, arrived int
	deadline      time.Time
}

func (s *sender) SetReadDeadline(t time.Time) error {
	s.deadline = t
	return nil
}

func (s *sender) Read(p []byte) (int, error) {
	if s.sent == s.size {
		return 0, io.EOF
	}
	n := min(len(p), s.size-s.sent)
	for ; s.arrived < s.sent+n; s.arrived += s.piece {
		if !s.deadline.IsZero() && time.Until(s.deadline) < s.interval {
			time.Sleep(time.Until(s.deadline))
			return 0, os.ErrDeadlineExceeded
		}
		time.Sleep(s.interval)
	}
	s.sent += n
	return n, nil
}

// The times are those of a simulated clock.
func TestThePaceOfABody(t *testing.T) {
	call := func(_ http.ResponseWriter, r *http.Request) io.Reader { return r.Body }
	upload := func(w http.ResponseWriter, r *http.Request) io.Reader { return SteadyBody(w, r) }
	unhurried := func(_ http.ResponseWriter, r *http.Request) io.Reader { return Unhurried(r.Body) }
	for name, c := range map[string]struct {
		open      func(http.ResponseWriter, *http.Request) io.Reader
		sender    sender
		refusedAt time.Duration
	}{
		"a call that stops":           {call, sender{size: 10, piece: 1, interval: time.Hour}, 900 * time.Millisecond},
		"a call that trickles":        {call, sender{size: 1000, piece: 1, interval: 10 * time.Millisecond}, 900 * time.Millisecond},
		"a call with one short pause": {call, sender{size: 10, piece: 10, interval: 800 * time.Millisecond}, 0},
		"the largest call, just fast": {call, sender{size: MaxBody, piece: 1000, interval: 10 * time.Millisecond}, 0},
		"an upload with long pauses":  {upload, sender{size: 4 << 20, piece: 1 << 20, interval: 19 * time.Second}, 0},
		"an upload that stops":        {upload, sender{size: 10, piece: 1, interval: time.Hour}, 20 * time.Second},
		"an image that waits an hour": {unhurried, sender{size: 10, piece: 10, interval: time.Hour}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				refusedAt, began := time.Duration(0), time.Now()
				Impatient(RequestPause, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if _, err := io.ReadAll(c.open(w, r)); errors.Is(err, os.ErrDeadlineExceeded) {
						refusedAt = time.Since(began)
					}
				})).ServeHTTP(&c.sender, httptest.NewRequest(http.MethodPost, "/", &c.sender))
				check.Equal(t, refusedAt, c.refusedAt)
				check.Equal(t, c.sender.sent == c.sender.size, c.refusedAt == 0)
			})
		})
	}
}

func TestASenderCannotSaveUpTime(t *testing.T) {
	p := pace{RequestPause, bodyRate}
	check.Equal(t, p.after(RequestPause, MaxBody), RequestPause)
	check.Equal(t, p.after(100*time.Millisecond, 1000), 110*time.Millisecond)
}
