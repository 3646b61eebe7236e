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
	// refusalPause keeps a client that retries, or a scanner, from filling the journal.
	refusalPause = time.Second
	acceptRetry  = 50 * time.Millisecond
)

type dialFunc func(ctx context.Context, network string, addr netip.AddrPort) (net.Conn, error)

type refusedFunc func(ctx context.Context, f fleet.Forward, caller netip.Addr)

// proxy passes the connections of one host port, unread, into a VPC.
type proxy struct {
	listener net.Listener
	dial     dialFunc
	row      atomic.Pointer[fleet.Forward]
	cancel   context.CancelFunc
	running  sync.WaitGroup
	refused  refusedFunc // may be nil

	mu          sync.Mutex
	clients     map[net.Conn]netip.AddrPort // each one's target, once it has one
	lastRefusal time.Time
}

func startProxy(ctx context.Context, listener net.Listener, row fleet.Forward, dial dialFunc, refused refusedFunc) *proxy {
	p := &proxy{listener: listener, dial: dial, refused: refused, clients: map[net.Conn]netip.AddrPort{}}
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

// follow takes over a changed row, and hangs up on the callers that it no longer admits or
// whose target is down: a paused target never ends a connection itself.
func (p *proxy) follow(row fleet.Forward) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.row.Store(&row)
	for client, target := range p.clients {
		if !row.Admits(caller(client)) || row.Abandoned(row.Targets, target) {
			_ = client.Close()
		}
	}
}

func caller(client net.Conn) netip.Addr {
	return client.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
}

// admit also says whether it is time to report another refusal.
func (p *proxy) admit(client net.Conn) (admitted, report bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.row.Load().Admits(caller(client)) {
		p.clients[client] = netip.AddrPort{}
		return true, false
	}
	if report = p.refused != nil && time.Since(p.lastRefusal) >= refusalPause; report {
		p.lastRefusal = time.Now()
	}
	return false, report
}

func (p *proxy) forget(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.clients, client)
}

func (p *proxy) pass(ctx context.Context, client net.Conn) {
	if admitted, report := p.admit(client); !admitted {
		if report {
			p.refused(ctx, *p.row.Load(), caller(client))
		}
		_ = client.Close()
		return
	}
	defer p.forget(client)
	target, ok := p.connect(ctx, client)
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

func (p *proxy) connect(ctx context.Context, client net.Conn) (net.Conn, bool) {
	row := p.row.Load()
	conn, target, err := row.Dial(ctx, row.Targets, func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
		return p.dial(ctx, row.Network, addr)
	})
	if err != nil {
		return nil, false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clients[client] = target
	if row := p.row.Load(); row.Abandoned(row.Targets, target) {
		_ = client.Close() // the row changed during the dial
	}
	return conn, true
}

// relay copies one direction, and reports whether it ended cleanly so that the other may go on.
func relay(to, from net.Conn) bool {
	_, err := io.Copy(to, from)
	tcp, ok := to.(*net.TCPConn)
	return err == nil && ok && tcp.CloseWrite() == nil
}
