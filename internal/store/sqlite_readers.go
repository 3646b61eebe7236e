package store

import (
	"context"
	"sync"
	"time"
)

const (
	// A reader may begin another read while it holds one, so the pool only bounds idle connections.
	maxIdleReaders = 16
	// spareLifetime is how long the connections of a burst are kept, each with its megabytes of cache.
	spareLifetime = 5 * time.Second
	// openingTime is about what a new connection costs, as it parses the whole schema. Most reads end sooner.
	openingTime = 5 * time.Millisecond
)

// readerPool hands out the connection that was used last.
type readerPool struct {
	given   chan struct{} // hints that a connection may be idle
	opening chan struct{} // full while one is being opened

	mu     sync.Mutex
	idle   []*sqliteConn
	unused int         // how many at the bottom have not been taken since the timer was set
	timer  *time.Timer // nil unless there may be spare ones
}

func newReaderPool() *readerPool {
	return &readerPool{given: make(chan struct{}, maxIdleReaders), opening: make(chan struct{}, 1)}
}

// take opens a connection only if none comes back soon, and one at a time, so that a burst of short reads shares a few.
func (p *readerPool) take(ctx context.Context, open func() (*sqliteConn, error)) (*sqliteConn, error) {
	var patience <-chan time.Time
	var turn chan struct{}
	for {
		if conn := p.takeIdle(); conn != nil {
			return conn, nil
		}
		if patience == nil {
			patience = time.After(openingTime)
		}
		select {
		case <-p.given:
		case <-patience:
			turn = p.opening
		case turn <- struct{}{}:
			defer func() { <-turn }()
			if conn := p.takeIdle(); conn != nil {
				return conn, nil
			}
			return open()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *readerPool) takeIdle() (conn *sqliteConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.idle); n > 0 {
		conn, p.idle, p.unused = p.idle[n-1], p.idle[:n-1], min(p.unused, n-1)
	}
	return conn
}

func (p *readerPool) give(conn *sqliteConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == maxIdleReaders {
		conn.close()
		return
	}
	p.idle = append(p.idle, conn)
	p.watch()
	select {
	case p.given <- struct{}{}:
	default:
	}
}

func (p *readerPool) watch() {
	if p.timer == nil && len(p.idle) > 1 {
		p.unused, p.timer = len(p.idle)-1, time.AfterFunc(spareLifetime, p.shrink)
	}
}

func (p *readerPool) shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOldest(p.unused)
	p.timer = nil
	p.watch()
}

func (p *readerPool) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeOldest(len(p.idle))
}

func (p *readerPool) closeOldest(n int) {
	for _, conn := range p.idle[:n] {
		conn.close()
	}
	p.idle, p.unused = append([]*sqliteConn(nil), p.idle[n:]...), 0
}
