package store

import (
	"sync"
	"time"
)

const (
	// A reader may begin another read while it holds one, so the pool only bounds idle connections.
	maxIdleReaders = 16
	// spareLifetime is how long the connections of a burst are kept, each with its megabytes of cache.
	spareLifetime = 5 * time.Second
)

// readerPool hands out the connection that was used last. Opening one parses the whole schema.
type readerPool struct {
	mu     sync.Mutex
	idle   []*sqliteConn
	unused int         // how many at the bottom have not been taken since the timer was set
	timer  *time.Timer // nil unless there may be spare ones
}

// take returns nil if no connection is idle.
func (p *readerPool) take() (conn *sqliteConn) {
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
