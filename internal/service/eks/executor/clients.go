package executor

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/store"
)

// WriteTimeout is how long an API server may work on an executor's write.
const WriteTimeout = 4 * time.Second

// Clients connects to clusters' API servers inside their VPCs.
type Clients struct {
	db       *store.DB
	hosts    fleet.Hosts
	clusters Clusters

	mu        sync.Mutex
	observers map[string]observer

	links sync.Map // its keys are the open connections, each a *link
}

type observer struct {
	client     *client.Client
	disconnect func()
}

// NewClients makes no connection yet.
func NewClients(db *store.DB, hosts fleet.Hosts, clusters Clusters) *Clients {
	return &Clients{db: db, hosts: hosts, clusters: clusters, observers: map[string]observer{}}
}

// Observer returns a cluster's client for ObserverEpoch, or store.ErrNotFound.
func (c *Clients) Observer(ctx context.Context, id string) (*client.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o, ok := c.observers[id]; ok {
		return o.client, nil
	}
	target, err := c.target(ctx, id)
	if err != nil {
		return nil, err
	}
	kube, disconnect, err := connect(target, ObserverEpoch, time.Time{}, multiplexed(c.anyMember(id)))
	if err == nil {
		c.observers[id] = observer{kube, disconnect}
	}
	return kube, err
}

func (c *Clients) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o, ok := c.observers[id]; ok {
		o.disconnect()
		delete(c.observers, id)
	}
}

func (c *Clients) target(ctx context.Context, id string) (Target, error) {
	return store.Load(ctx, c.db, func(tx *store.Tx) (Target, error) { return c.clusters.Target(tx, id) })
}

// simple speaks HTTP/1.1, which costs nothing while idle. Each request needs a deadline, as nothing else finds a dead connection.
func simple(dial dialer) *http.Transport {
	return &http.Transport{
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		TLSHandshakeTimeout:   5 * time.Second,
		ResponseHeaderTimeout: 15 * time.Second,
		IdleConnTimeout:       90 * time.Second,
	}
}

// multiplexed speaks HTTP/2, for watches. A killed member's connections end without a reset, so only a ping finds them dead.
func multiplexed(dial dialer) *http.Transport {
	transport := simple(dial)
	transport.ForceAttemptHTTP2 = true
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 3 * time.Second}
	return transport
}

func connect(target Target, epoch int64, notBefore time.Time, transport *http.Transport) (*client.Client, func(), error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(target.CA) {
		return nil, nil, errors.New("the cluster's stored CA certificate does not parse")
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	kube, err := client.New(&rest.Config{
		Host: "https://kubernetes", BearerToken: Token(target.Secret, epoch), UserAgent: "slipway",
		Transport: fence{transport, notBefore},
	})
	return kube, transport.CloseIdleConnections, err
}

// fence bounds how late a write can take effect.
type fence struct {
	next      http.RoundTripper
	notBefore time.Time
}

func (f fence) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		return f.next.RoundTrip(r)
	}
	select {
	case <-time.After(time.Until(f.notBefore)):
	case <-r.Context().Done():
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	// Once sent, a write is seen through, so that a task that has returned has nothing on its way.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), WriteTimeout+time.Second)
	defer cancel()
	r = r.Clone(ctx)
	query := r.URL.Query()
	query.Set("timeout", WriteTimeout.String())
	r.URL.RawQuery = query.Encode()
	response, err := f.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
