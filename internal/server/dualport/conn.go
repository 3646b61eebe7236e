package dualport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// clientConn is a connection whose deadlines blame the client only for the client's own slowness.
type clientConn struct {
	net.Conn
	peeked []byte

	opening bool          // the handshake is under way
	left    time.Duration // how long it may still wait for the client
}

// peek returns the first byte, which Read then returns again.
func (c *clientConn) peek() (byte, error) {
	first := make([]byte, 1)
	_, err := io.ReadFull(c, first)
	c.peeked = first
	return first[0], err
}

func (c *clientConn) handshake(config *tls.Config, pause time.Duration) (*tls.Conn, error) {
	c.opening, c.left = true, pause
	defer func() { c.opening = false }()
	secure := tls.Server(c, config)
	return secure, secure.Handshake()
}

func (c *clientConn) Read(p []byte) (int, error) {
	if len(c.peeked) > 0 {
		n := copy(p, c.peeked)
		c.peeked = c.peeked[n:]
		return n, nil
	}
	if c.opening {
		deadline := time.Now().Add(c.left)
		_ = c.SetReadDeadline(deadline)
		defer func() { c.left = time.Until(deadline) }()
	}
	n, err := c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		// A server that was kept from the CPU wakes to a passed deadline, though the bytes came in time.
		if waiting := c.readWaiting(p); waiting > 0 {
			return waiting, nil
		}
	}
	return n, err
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
