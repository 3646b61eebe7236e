package store

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	channel = "slipway"
	// maxPayload is PostgreSQL's limit on one notification.
	maxPayload = 7999

	// The listener asks after each quiet spell whether the database is still there.
	quietSpell     = time.Second
	answerTimeout  = 5 * time.Second
	reconnectPause = 250 * time.Millisecond
)

// message is a notice on its way to the other servers.
type message struct {
	Origin string `json:"origin"`
	Topic  Topic  `json:"topic"`
	Key    string `json:"key"`
}

func (p *postgres) broadcast(tx *Tx) error {
	payloads := make([]string, len(tx.notices))
	for i, n := range tx.notices {
		payload, err := json.Marshal(message{p.origin, n.topic, n.key})
		if err == nil && len(payload) > maxPayload {
			payload, err = json.Marshal(message{Origin: p.origin, Topic: Missed})
		}
		if err != nil {
			return err
		}
		payloads[i] = string(payload)
	}
	_, err := tx.session.ExecContext(tx.ctx, "SELECT pg_notify('"+channel+"', payload) FROM unnest($1::text[]) AS payload", payloads)
	return err
}

// startListening passes on other servers' notices. Its connection also tells whether the database is away.
func (p *postgres) startListening(ctx context.Context, heard *topics) (stop func(), err error) {
	conn, err := p.listen(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		for conn != nil {
			p.relay(ctx, conn, heard)
			if conn = p.reconnect(ctx); conn != nil {
				heard.publish([]notice{{topic: Missed}})
			}
		}
	})
	return func() { cancel(); running.Wait() }, nil
}

func (p *postgres) listen(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if _, err := conn.Exec(ctx, "LISTEN "+channel); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// relay returns, with the connection closed, once that no longer answers or ctx has ended.
func (p *postgres) relay(ctx context.Context, conn *pgx.Conn, heard *topics) {
	defer conn.PgConn().Conn().Close() //nolint:errcheck // a farewell could wait for a database that is away
	for ctx.Err() == nil {
		waiting, cancel := context.WithTimeout(ctx, quietSpell)
		n, err := conn.WaitForNotification(waiting)
		cancel()
		if err == nil {
			var m message
			if json.Unmarshal([]byte(n.Payload), &m) == nil && m.Origin != p.origin {
				heard.publish([]notice{{m.Topic, m.Key}})
			}
			continue
		}
		asking, cancel := context.WithTimeout(ctx, answerTimeout)
		err = conn.Ping(asking)
		cancel()
		if err != nil {
			return
		}
	}
}

// reconnect returns nil only if ctx has ended.
func (p *postgres) reconnect(ctx context.Context) *pgx.Conn {
	for ctx.Err() == nil {
		p.sockets.cut()
		if conn, err := p.listen(ctx); err == nil {
			p.sockets.mend()
			return conn
		}
		select {
		case <-ctx.Done():
		case <-time.After(reconnectPause):
		}
	}
	return nil
}

var errAway = errors.New("it has stopped answering")

// sockets are the pool's. A database that is paused or cut off sends no error, so closing
// them is what ends the transactions that wait for it.
type sockets struct {
	mu   sync.Mutex
	open map[*socket]bool
	away bool
}

type socket struct {
	net.Conn
	all *sockets
}

func (s *socket) Close() error {
	s.all.mu.Lock()
	defer s.all.mu.Unlock()
	if !s.all.open[s] {
		return nil // it has been cut
	}
	delete(s.all.open, s)
	return s.Conn.Close()
}

func (all *sockets) track(dial pgconn.DialFunc) pgconn.DialFunc {
	all.open = map[*socket]bool{}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		all.mu.Lock()
		away := all.away
		all.mu.Unlock()
		if away {
			return nil, errAway
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		s := &socket{conn, all}
		all.mu.Lock()
		defer all.mu.Unlock()
		all.open[s] = true
		return s, nil
	}
}

// cut closes every socket, and refuses new ones until mend.
func (all *sockets) cut() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.away = true
	for s := range all.open {
		_ = s.Conn.Close()
	}
	clear(all.open)
}

func (all *sockets) mend() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.away = false
}
