package operator

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Host is one data directory, with its server and its machines.
type Host struct {
	Name        string    `json:"name"`
	Address     string    `json:"address,omitempty"` // what it advertises
	State       string    `json:"state"`             // live, silent or lost
	Unreachable bool      `json:"unreachable"`       // live, but the server that was asked cannot reach it through the tunnel
	Draining    bool      `json:"draining"`
	AssumedDead time.Time `json:"assumedDead,omitzero"`
	MemoryMiB   int64     `json:"memoryMiB"`
	FreeMiB     int64     `json:"freeMiB"`
	Machines    []string  `json:"machines"`
	Immovable   []string  `json:"immovable,omitempty"` // those of Machines that a drain leaves
	Volumes     []string  `json:"volumes,omitempty"`   // the EBS volumes whose data is on it, which a drain leaves too
	Stale       []string  `json:"stale"`               // replaced while it was lost, and not yet removed by it
}

// HostRegistry is the part of a Backend that knows the hosts.
type HostRegistry interface {
	// Hosts lists every host.
	Hosts(ctx context.Context) ([]Host, error)
	// DrainHost begins or calls off the emptying of a host, and does not wait.
	DrainHost(ctx context.Context, name string, draining bool) error
	// RemoveHost forgets a host that has no server and no machines.
	RemoveHost(ctx context.Context, name string) error
}

// Hosts lists every host.
func (c *Client) Hosts(ctx context.Context) ([]Host, error) {
	return call[[]Host](ctx, c, http.MethodGet, "hosts", nil, nil)
}

// DrainHost begins or calls off the emptying of a host.
func (c *Client) DrainHost(ctx context.Context, name string, draining bool) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, "hosts/drain", url.Values{"name": {name}, "draining": {strconv.FormatBool(draining)}}, nil)
	return err
}

// RemoveHost forgets a host.
func (c *Client) RemoveHost(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "hosts", url.Values{"name": {name}}, nil)
	return err
}

func (s server) routeHosts(mux *http.ServeMux) {
	mux.Handle("GET "+Prefix+"hosts", reply(func(r *http.Request) ([]Host, error) {
		hosts, err := s.backend.Hosts(r.Context())
		return list(hosts), err
	}))
	mux.Handle("POST "+Prefix+"hosts/drain", reply(func(r *http.Request) (struct{}, error) {
		return struct{}{}, s.backend.DrainHost(r.Context(), arg(r, "name"), arg(r, "draining") == "true")
	}))
	mux.Handle("DELETE "+Prefix+"hosts", reply(func(r *http.Request) (struct{}, error) {
		return struct{}{}, s.backend.RemoveHost(r.Context(), arg(r, "name"))
	}))
}
