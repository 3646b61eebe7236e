// Package dualport serves plain and TLS connections on one port.
package dualport

import (
	"crypto/tls"
	"errors"
	"net"
	"time"
)

const (
	// tlsHandshake is the first byte of a TLS connection. No HTTP method starts with it.
	tlsHandshake = 0x16
	// unusedTimeout is how long a new connection may stay silent. Clients connect ahead of need,
	// and some load their trust store only then.
	unusedTimeout = 10 * time.Second
)

type listener struct {
	net.Listener
	config *tls.Config
	pause  time.Duration
	sorted chan net.Conn
	closed chan struct{}
}

// New wraps a listener so that Accept returns a *tls.Conn for each client that begins with a handshake.
// From its first byte, a handshake may keep the server waiting for pause in all, and so may a request's headers.
// The server's ConnState must be Follow.
//
// It offers only HTTP/1.1, as IAM, STS and EC2 do: net/http puts no deadline on the headers of HTTP/2.
func New(inner net.Listener, config *tls.Config, pause time.Duration) net.Listener {
	config = config.Clone()
	config.NextProtos = []string{"http/1.1"}
	l := &listener{Listener: inner, config: config, pause: pause, sorted: make(chan net.Conn), closed: make(chan struct{})}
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

func (l *listener) sort(accepted net.Conn) {
	conn, err := newClientConn(accepted, l.pause).open(l.config)
	if err != nil {
		_ = accepted.Close()
		return
	}
	select {
	case l.sorted <- conn:
	case <-l.closed:
		_ = conn.Close()
	}
}
