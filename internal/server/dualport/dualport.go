// Package dualport serves plain and TLS connections on one port.
package dualport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"
)

const (
	// tlsHandshake is the first byte of a TLS connection. No HTTP method starts with it.
	tlsHandshake = 0x16
	// openingTimeout is how long a client has, once connected, for its first byte or its whole handshake.
	// Clients connect ahead of need, and some load their trust store only then.
	openingTimeout = 10 * time.Second
)

type listener struct {
	net.Listener
	config *tls.Config
	sorted chan net.Conn
	closed chan struct{}
}

// New wraps a listener so that Accept returns a *tls.Conn for each client that begins with a handshake.
func New(inner net.Listener, config *tls.Config) net.Listener {
	l := &listener{Listener: inner, config: config, sorted: make(chan net.Conn), closed: make(chan struct{})}
	go l.acceptAll()
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.sorted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) acceptAll() {
	defer close(l.closed)
	for {
		conn, err := l.Listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // out of descriptors, most likely
		default:
			go l.sort(conn) // a silent client must not hold up the next
		}
	}
}

func (l *listener) sort(conn net.Conn) {
	first := make([]byte, 1)
	_ = conn.SetDeadline(time.Now().Add(openingTimeout))
	_, err := io.ReadFull(conn, first)
	conn = &replayed{Conn: conn, first: first}
	if err == nil && first[0] == tlsHandshake {
		secure := tls.Server(conn, l.config)
		conn, err = secure, secure.Handshake()
	}
	if err != nil {
		_ = conn.Close()
		return
	}
	_ = conn.SetDeadline(time.Time{})
	select {
	case l.sorted <- conn:
	case <-l.closed:
		_ = conn.Close()
	}
}

// replayed gives back the byte that sort consumed.
type replayed struct {
	net.Conn
	first []byte
}

func (c *replayed) Read(p []byte) (int, error) {
	if len(c.first) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.first)
	c.first = c.first[n:]
	return n, nil
}

// CloseWrite lets net/http deliver its refusal of a request whose body it has not read.
func (c *replayed) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
