package agent

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	targetTimeout = 2 * time.Second
	acceptRetry   = 50 * time.Millisecond
)

type dialFunc func(ctx context.Context, network string, addr netip.AddrPort) (net.Conn, error)

// proxy passes the connections of one host port, unread, into a VPC.
type proxy struct {
	listener net.Listener
	dial     dialFunc
	row      atomic.Pointer[fleet.Forward]
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func startProxy(ctx context.Context, listener net.Listener, row fleet.Forward, dial dialFunc) *proxy {
	p := &proxy{listener: listener, dial: dial}
	p.row.Store(&row)
	ctx, p.cancel = context.WithCancel(ctx)
	p.running.Go(func() { p.accept(ctx) })
	return p
}

func (p *proxy) port() uint16 { return p.listener.Addr().(*net.TCPAddr).AddrPort().Port() }

// close returns once the port is free and every connection has ended.
func (p *proxy) close() {
	p.cancel()
	_ = p.listener.Close()
	p.running.Wait()
}

func (p *proxy) accept(ctx context.Context) {
	for {
		client, err := p.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(acceptRetry) // out of descriptors, most likely
		default:
			p.running.Go(func() { p.pass(ctx, client) })
		}
	}
}

func (p *proxy) pass(ctx context.Context, client net.Conn) {
	target, ok := p.firstTarget(ctx)
	if !ok {
		_ = client.Close()
		return
	}
	hangUp := func() { _, _ = client.Close(), target.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	var directions sync.WaitGroup
	for _, ends := range [][2]net.Conn{{target, client}, {client, target}} {
		directions.Go(func() {
			if !relay(ends[0], ends[1]) {
				hangUp()
			}
		})
	}
	directions.Wait()
}

func (p *proxy) firstTarget(ctx context.Context) (net.Conn, bool) {
	row := p.row.Load()
	for _, addr := range row.Targets {
		attempt, cancel := context.WithTimeout(ctx, targetTimeout)
		conn, err := p.dial(attempt, row.Network, addr)
		cancel()
		if err == nil {
			return conn, true
		}
	}
	return nil, false
}

// relay copies one direction, and reports whether it ended cleanly so that the other may go on.
func relay(to, from net.Conn) bool {
	_, err := io.Copy(to, from)
	tcp, ok := to.(*net.TCPConn)
	return err == nil && ok && tcp.CloseWrite() == nil
}
