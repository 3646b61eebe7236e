package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/store"
)

// callTimeout bounds a call to another host whose context has no deadline. A paused server accepts it and never answers.
const callTimeout = 10 * time.Second

// ErrNoAnswer matches the errors of calls that another host's server did not answer.
var ErrNoAnswer = errors.New("does not answer")

// sentinels are the errors that keep their identity from one host to another. New ones go last.
var sentinels = []error{machine.ErrNotRunning, fs.ErrNotExist, store.ErrUnavailable}

// Call is a function that can be run on any host. Its argument and result travel as JSON, through the tunnel.
type Call[In, Out any] struct {
	mesh  *mesh
	name  string
	local func(context.Context, In) (Out, error)
}

type reply[Out any] struct {
	Result Out          `json:"result"`
	Error  *remoteError `json:"error,omitempty"`
}

type remoteError struct {
	Text     string `json:"text"`
	Sentinel int    `json:"sentinel"` // its place in sentinels, or -1
}

func (e *remoteError) Error() string { return e.Text }

func (e *remoteError) Is(target error) bool {
	return e.Sentinel >= 0 && e.Sentinel == slices.Index(sentinels, target)
}

// Offer lets other hosts run a function here, under a name that every server gives it.
func Offer[In, Out any](a *Agent, name string, local func(context.Context, In) (Out, error)) Call[In, Out] {
	a.mesh.calls.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out reply[Out]
		err := json.NewDecoder(r.Body).Decode(&in)
		if err == nil {
			out.Result, err = local(r.Context(), in)
		}
		if err != nil {
			out.Error = &remoteError{err.Error(), slices.IndexFunc(sentinels, func(s error) bool { return errors.Is(err, s) })}
		}
		_ = json.NewEncoder(w).Encode(out) // fails only if the caller has gone
	})
	return Call[In, Out]{a.mesh, name, local}
}

// On runs the function on the host with this name, which may be this one.
func (c Call[In, Out]) On(ctx context.Context, host string, in In) (Out, error) {
	if host == c.mesh.config.Host.Name {
		return c.local(ctx, in)
	}
	var out reply[Out]
	if err := c.send(ctx, host, in, &out); err != nil {
		return out.Result, fmt.Errorf("the server of host %s %w: %w", host, ErrNoAnswer, err)
	}
	if out.Error != nil {
		return out.Result, out.Error
	}
	return out.Result, nil
}

// Beside runs the function on a machine's host, and here for a machine that has no row.
func (c Call[In, Out]) Beside(ctx context.Context, machineID string, in In) (none Out, _ error) {
	if !c.mesh.config.hasPeers() {
		return c.local(ctx, in)
	}
	m, err := store.Load(ctx, c.mesh.config.DB, func(tx *store.Tx) (fleet.Machine, error) { return fleet.GetMachine(tx, machineID) })
	if errors.Is(err, store.ErrNotFound) {
		return c.local(ctx, in)
	} else if err != nil {
		return none, err
	}
	return c.On(ctx, m.Host, in)
}

func (c Call[In, Out]) send(ctx context.Context, host string, in In, out *reply[Out]) error {
	peers := c.mesh.peers()
	i := slices.IndexFunc(peers, func(h fleet.Host) bool { return h.Name == host })
	if i < 0 {
		return errors.New("the host is unknown")
	}
	if state := peers[i].State; state != fleet.HostLive {
		return fmt.Errorf("the host is %s", state)
	}
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://host-%d/%s", peers[i].Number, c.name), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.mesh.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the URL means nothing to a user
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it does not know the call %s, so it may be an older Slipway", c.name)
	}
	return json.NewDecoder(response.Body).Decode(out)
}
