package gateway

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// RequestPause is how long a client may fall silent in a request that it had whole before it began.
	// TCP may take a second to resend one lost packet.
	RequestPause = 2 * time.Second
	// bodyTimeout is how long the body of such a request may take in all.
	bodyTimeout = 10 * time.Second
	// streamPause is for uploads, which clients read, hash and compress as they go. It is S3's own.
	streamPause = 20 * time.Second
)

// SteadyBody returns the request's body, which may take any time as long as it keeps coming.
func SteadyBody(w http.ResponseWriter, r *http.Request) io.ReadCloser {
	return pacedBody(w, r, streamPause, time.Time{})
}

// Unhurried lets the body of a request that came through Impatient pause for any time.
func Unhurried(body io.Reader) io.Reader {
	if b, ok := body.(*steadyBody); ok {
		b.pause, b.end = 0, time.Time{}
	}
	return body
}

// Impatient gives every request's body the pace of an API call, with this pause, unless its handler asks for another.
// That also bounds the wait for a body that no handler reads, which HTTP/1 drains before it replies.
func Impatient(pause time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			if r.ProtoMajor == 1 {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(pause))
			}
			// The server looks at its own request's body to decide whether to drain it.
			paced := *r
			paced.Body = pacedBody(w, r, pause, time.Now().Add(bodyTimeout))
			r = &paced
		}
		next.ServeHTTP(w, r)
	})
}

// pauseOf is the pause that Impatient allows a request, and RequestPause for one that did not come through it.
func pauseOf(r *http.Request) time.Duration {
	if b, ok := r.Body.(*steadyBody); ok {
		return b.pause
	}
	return RequestPause
}

// pacedBody fails a read after a pause, or at the end if that is not zero.
func pacedBody(w http.ResponseWriter, r *http.Request, pause time.Duration, end time.Time) io.ReadCloser {
	if r.ContentLength == 0 {
		return r.Body
	}
	body, ok := r.Body.(*steadyBody)
	if !ok {
		body = &steadyBody{ReadCloser: r.Body, deadlines: http.NewResponseController(w), drained: r.ProtoMajor == 1}
	}
	body.pause, body.end = pause, end
	return body
}

// A writer without deadlines has no network behind it, so the errors of setting one do not matter.
type steadyBody struct {
	io.ReadCloser
	deadlines *http.ResponseController
	pause     time.Duration
	end       time.Time
	drained   bool  // by the server, if the handler leaves some of it
	err       error // after io.EOF the server reads the connection itself, and a deadline would cancel the request
}

func (b *steadyBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	deadline := b.end
	if next := time.Now().Add(b.pause); b.pause > 0 && (deadline.IsZero() || next.Before(deadline)) {
		deadline = next
	}
	_ = b.deadlines.SetReadDeadline(deadline)
	n, b.err = b.ReadCloser.Read(p)
	if errors.Is(b.err, io.EOF) || !b.drained {
		// HTTP/2's deadline runs between reads too, and would blame the client for a slow handler.
		_ = b.deadlines.SetReadDeadline(time.Time{})
	}
	return n, b.err
}
