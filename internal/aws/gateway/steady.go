package gateway

import (
	"errors"
	"io"
	"net/http"
	"time"
)

// SteadyBody returns the request's body, which may take any time as long as it keeps coming.
func SteadyBody(w http.ResponseWriter, r *http.Request) io.ReadCloser {
	if r.ContentLength == 0 {
		return r.Body
	}
	return &steadyBody{ReadCloser: r.Body, deadlines: http.NewResponseController(w)}
}

type steadyBody struct {
	io.ReadCloser
	deadlines *http.ResponseController
	ended     bool // from then on the server reads the connection itself, and a deadline would cancel the request
}

func (b *steadyBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	// A writer without deadlines has no network behind it, so the errors do not matter.
	_ = b.deadlines.SetReadDeadline(time.Now().Add(bodyTimeout))
	n, err := b.ReadCloser.Read(p)
	if b.ended = errors.Is(err, io.EOF); b.ended {
		_ = b.deadlines.SetReadDeadline(time.Time{})
	}
	return n, err
}
