package balancer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

const (
	firstPause  = 100 * time.Millisecond
	maxResponse = 64 << 10
)

// health is the history of a target's checks.
type health struct {
	state  fleet.TargetState
	cause  string
	proven bool // whether it has ever been healthy
	streak int  // of results in a row that go against the state
}

// after counts one more result. As on AWS, a new target needs only one pass.
func (h health) after(check fleet.HealthCheck, failure error) health {
	next, needed, cause := fleet.Healthy, check.Passes, ""
	if failure != nil {
		next, needed, cause = fleet.Unhealthy, check.Failures, fmt.Sprintf("%.500s", failure)
	} else if !h.proven {
		needed = 1
	}
	if h.streak++; h.state == next || h.streak >= needed {
		return health{state: next, cause: cause, proven: h.proven || failure == nil}
	}
	return h
}

// watch checks a target that has never been healthy more often than the interval, and less often as time passes.
// A new Service's node port opens a moment after its balancer, and would otherwise wait for a whole interval.
func (b *Balancer) watch(ctx context.Context, t *target, check fleet.HealthCheck) {
	for began := time.Now(); ; {
		failure := b.probe(ctx, t.Target, check)
		if ctx.Err() != nil {
			return
		}
		b.mu.Lock()
		before := t.health
		now := before.after(check, failure)
		t.health = now
		b.mu.Unlock()
		if now.state != before.state || now.cause != before.cause {
			b.changed()
		}
		pause := check.Interval
		if !now.proven {
			pause = min(pause, max(firstPause, time.Since(began)/10))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (b *Balancer) probe(ctx context.Context, t fleet.Target, check fleet.HealthCheck) error {
	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	v := b.view.Load()
	conn, err := b.dial(ctx, v, hop{node: v.nodeIn(t.Zone), machine: t.Machine, port: cmp.Or(check.Port, t.Port)})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		err = converse(conn, check)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer within %s", check.Timeout)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Err // without the source port, which would make every failure look new
	}
	return err
}

func converse(conn net.Conn, check fleet.HealthCheck) error {
	if err := sendHeader(conn, check.Header, addressOf(conn.LocalAddr()), addressOf(conn.RemoteAddr())); err != nil {
		return err
	}
	if check.TLS {
		secured := tls.Client(conn, &tls.Config{InsecureSkipVerify: true}) //nolint:gosec // AWS does not check a target's certificate either
		if err := secured.Handshake(); err != nil {
			return err
		}
		conn = secured
	}
	if check.Path == "" {
		return nil
	}
	request, err := http.NewRequest(http.MethodGet, "http://"+conn.RemoteAddr().String()+check.Path, nil)
	if err != nil {
		return err
	}
	request.Close = true
	request.Header.Set("User-Agent", "ELB-HealthChecker/2.0")
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxResponse)), request) //nolint:bodyclose // the caller closes the connection
	if err == nil && (response.StatusCode < check.FirstCode || response.StatusCode > check.LastCode) {
		err = fmt.Errorf("%s answered with status %d", check.Path, response.StatusCode)
	}
	return err
}
