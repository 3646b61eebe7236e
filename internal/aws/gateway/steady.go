package gateway

import (
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// RequestPause is how long a client may fall silent in a request that it had whole before it began.
	// The refusal then comes within a second, and on a LAN Linux has had time to resend a lost packet twice.
	RequestPause = 900 * time.Millisecond
	// bodyRate is how many bytes of such a request's body must come each second.
	bodyRate = 100_000
)

// uploadPace is for uploads, which clients read, hash and compress as they go. It is S3's own.
var uploadPace = pace{pause: 20 * time.Second}

// pace is what is asked of a body. Its sender may keep the server waiting for pause, and earns that time back
// at rate bytes for a second, or with any byte if that is zero. The zero pace asks nothing.
type pace struct {
	pause time.Duration
	rate  int
}

// after returns how long a sender may still keep the server waiting, once it has sent n bytes.
func (p pace) after(left time.Duration, n int) time.Duration {
	if p.rate == 0 {
		return p.pause
	}
	return min(left+time.Duration(n)*time.Second/time.Duration(p.rate), p.pause)
}

// refusal is the answer to a body that could not be read at this pace.
func (p pace) refusal() error {
	if p.rate == 0 {
		return requestTimeout.Errorf("The request's body broke off, or paused for %s.", p.pause)
	}
	return requestTimeout.Errorf("The request's body broke off, paused for %s or came at less than %d kB a second.", p.pause, p.rate/1000)
}

// SteadyBody returns the request's body, which may take any time as long as it keeps coming.
func SteadyBody(w http.ResponseWriter, r *http.Request) io.ReadCloser {
	return pacedBody(w, r, uploadPace)
}

// Unhurried lets the body of a request that came through Impatient pause for any time.
func Unhurried(body io.Reader) io.Reader {
	if b, ok := body.(*steadyBody); ok {
		b.pace = pace{}
	}
	return body
}

// Impatient gives every request's body the pace of an API call, with this pause, unless its handler asks for another.
// That also bounds the wait for a body that no handler reads, which HTTP/1 drains before it replies.
func Impatient(pause time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			if overHTTP1(r) {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(pause))
			}
			// The server looks at its own request's body to decide whether to drain it.
			paced := *r
			paced.Body = pacedBody(w, r, pace{pause, bodyRate})
			r = &paced
		}
		next.ServeHTTP(w, r)
	})
}

// overHTTP1 includes the opening line of HTTP/2, which the HTTP/1 server hands on as a request of that version.
func overHTTP1(r *http.Request) bool { return r.ProtoMajor == 1 || r.Method == "PRI" }

// callPace is the pace that Impatient gave a request, or the usual one if it did not come through it.
func callPace(r *http.Request) pace {
	if b, ok := r.Body.(*steadyBody); ok {
		return b.pace
	}
	return pace{RequestPause, bodyRate}
}

// pacedBody fails a read once the sender has fallen behind the pace.
func pacedBody(w http.ResponseWriter, r *http.Request, p pace) io.ReadCloser {
	if r.ContentLength == 0 {
		return r.Body
	}
	body, ok := r.Body.(*steadyBody)
	if !ok {
		body = &steadyBody{ReadCloser: r.Body, deadlines: http.NewResponseController(w), drained: overHTTP1(r)}
	}
	body.pace, body.left = p, p.pause
	return body
}

// A writer without deadlines has no network behind it, so the errors of setting one do not matter.
type steadyBody struct {
	io.ReadCloser
	pace
	deadlines *http.ResponseController
	left      time.Duration // of the pause
	drained   bool          // by the server, if the handler leaves some of it
	err       error         // after io.EOF the server reads the connection itself, and a deadline would cancel the request
}

func (b *steadyBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if b.rate > 0 {
		// A read within one chunk of a chunked body waits until p is full, and earns nothing meanwhile.
		p = p[:min(len(p), b.rate/4)]
	}
	var deadline time.Time
	if b.pause > 0 {
		deadline = time.Now().Add(b.left)
	}
	_ = b.deadlines.SetReadDeadline(deadline)
	n, b.err = b.ReadCloser.Read(p)
	if left := time.Until(deadline); left > 0 { // otherwise the read failed, or it is the server that was late
		b.left = left
	}
	b.left = b.after(b.left, n)
	if errors.Is(b.err, io.EOF) || !b.drained {
		// HTTP/2's deadline runs between reads too, and would blame the client for a slow handler.
		_ = b.deadlines.SetReadDeadline(time.Time{})
	}
	return n, b.err
}
