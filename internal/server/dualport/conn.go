package dualport

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// The phases of a connection, by what the server awaits on it.
const (
	unused    = iota // the first byte of the handshake, or of the first request
	idle             // that of a later request
	beginning        // the rest of the handshake, or of a request's headers
	active           // a body, which its handler paces, or nothing
)

// clientConn starts the clock of a handshake or of headers at their first byte. net/http starts it too early
// for a connection that was opened ahead of need, and too late for a request on one that was kept.
type clientConn struct {
	net.Conn
	in    *bufio.Reader
	pause time.Duration

	phase       atomic.Int32  // any goroutine may set a deadline
	left        time.Duration // of the pause
	handshaking bool
	timedOut    atomic.Bool // since the deadline was set
}

func newClientConn(conn net.Conn, pause time.Duration) *clientConn {
	c := &clientConn{Conn: conn, pause: pause, left: pause}
	c.in = bufio.NewReader(readerFunc(c.receive))
	return c
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// Follow is the ConnState of an http.Server that serves the listener.
func Follow(conn net.Conn, state http.ConnState) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	switch c, ours := conn.(*clientConn); {
	case ours && state == http.StateIdle:
		c.await(idle)
	case ours && state == http.StateActive:
		c.phase.Store(active)
		// For a body that net/http reads without a handler, as with OPTIONS * or an unknown Expect.
		_ = c.SetReadDeadline(time.Now().Add(c.pause))
	}
}

// await gives the next request a whole pause.
func (c *clientConn) await(phase int32) {
	c.left = c.pause
	c.phase.Store(phase)
}

// open returns the connection that net/http is to serve, once its first byte has said which kind it is.
func (c *clientConn) open(config *tls.Config) (net.Conn, error) {
	first, err := c.in.Peek(1)
	if err != nil || first[0] != tlsHandshake {
		return c, err
	}
	secure := tls.Server(c, config)
	c.handshaking = true
	err = secure.Handshake()
	c.handshaking = false
	c.await(unused)
	return secure, err
}

func (c *clientConn) Read(p []byte) (int, error) {
	if c.handshaking {
		p = p[:min(len(p), 1)] // or crypto/tls would read ahead, and hide the first byte of the request
	}
	n, err := c.in.Read(p)
	if phase := c.phase.Load(); n > 0 && (phase == unused || phase == idle) {
		c.phase.Store(beginning)
	}
	return n, err
}

// receive reads the socket. It blames the client only for the client's own slowness: a server that was
// kept from the CPU wakes to a passed deadline, though the bytes came in time.
func (c *clientConn) receive(p []byte) (n int, err error) {
	switch c.phase.Load() {
	case unused:
		_ = c.SetReadDeadline(time.Now().Add(unusedTimeout))
	case beginning:
		deadline := time.Now().Add(c.left)
		_ = c.SetReadDeadline(deadline)
		defer func() {
			if left := time.Until(deadline); left > 0 || err != nil {
				c.left = left
			}
		}()
	}
	n, err = c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) && !c.timedOut.Load() {
		if waiting := c.readWaiting(p); waiting > 0 {
			return waiting, nil
		}
		// net/http now cancels the connection's context. It would keep the connection if it could drain the body after all.
		c.timedOut.Store(true)
	}
	return n, err
}

func (c *clientConn) SetReadDeadline(t time.Time) error {
	c.timedOut.Store(false)
	// net/http is starting on headers that it read ahead, during the previous request.
	if !t.IsZero() && time.Until(t) <= c.pause {
		c.phase.CompareAndSwap(idle, beginning)
	}
	return c.Conn.SetReadDeadline(t)
}

// readWaiting reads what has arrived, whatever the deadline. Go's sockets never block.
func (c *clientConn) readWaiting(p []byte) (n int) {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
		}
	}
	return n
}

// CloseWrite lets net/http deliver its refusal of a request whose body it has not read.
func (c *clientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
