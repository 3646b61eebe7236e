package gateway

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	// MaxBody is the size of the largest request body.
	MaxBody = 1 << 20
	// smallBody is the size up to which a request needs no room.
	smallBody = 16 << 10
	// maxHeld is how much of larger bodies may be in memory at once.
	maxHeld = 32 << 20
	// largeParsers is how many large or compressed bodies are parsed at once. Each may take tens of megabytes.
	largeParsers = 2
)

var errNoRoom = unavailable.Errorf("Slipway already holds %d MiB of large requests. Try again.", maxHeld>>20)

// room bounds the memory of large requests, which are read and parsed before their signatures can
// be checked. Only bytes that have arrived count, so a client cannot take room by announcing them.
type room struct {
	held    atomic.Int64
	parsers chan struct{}
}

func (x *exchange) readBody(w http.ResponseWriter) (err error) {
	if x.http.ContentLength == 0 {
		return nil
	}
	if x.http.ContentLength > MaxBody {
		return tooLarge(MaxBody)
	}
	pace := callPace(x.http)
	body := http.MaxBytesReader(w, pacedBody(w, x.http, pace), MaxBody)
	if x.body, err = io.ReadAll(&heldBody{exchange: x, from: body}); err == nil {
		return nil
	}
	x.body = nil
	if _, exceeded := errors.AsType[*http.MaxBytesError](err); exceeded {
		return tooLarge(MaxBody)
	}
	if errors.Is(err, errNoRoom) {
		return err
	}
	return pace.refusal()
}

// heldBody takes room for what it reads.
type heldBody struct {
	*exchange
	from io.Reader
	read int64
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.from.Read(p)
	b.read += int64(n)
	if more := b.read - smallBody - b.held; more > 0 {
		if b.held += more; b.room.held.Add(more) > maxHeld {
			return n, errNoRoom
		}
	}
	return n, err
}

func (x *exchange) awaitParser() error {
	if x.held == 0 && x.http.Header.Get("Content-Encoding") == "" {
		return nil
	}
	select {
	case x.room.parsers <- struct{}{}:
		x.parsing = true
		return nil
	case <-x.http.Context().Done():
		return x.http.Context().Err()
	}
}

func (x *exchange) freeParser() {
	if x.parsing {
		x.parsing = false
		<-x.room.parsers
	}
}

func (x *exchange) leaveRoom() {
	x.freeParser()
	if x.held > 0 {
		x.room.held.Add(-x.held)
	}
}
