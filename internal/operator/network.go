package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
)

// Networks is the part of a Backend that looks into VPCs. A VPC is named by its id or by a cluster in it.
type Networks interface {
	// Trace says whether a VPC lets a connection through, and why.
	Trace(ctx context.Context, f Flow) (Trace, error)

	// Bastion keeps a network namespace in a VPC until ctx ends. Unless it fails first, it calls
	// ready once with the path at which root can open that namespace.
	Bastion(ctx context.Context, vpc string, ready func(namespace string) error) error
}

// Flow is a connection to explain.
type Flow struct {
	VPC      string // may be empty if the addresses tell
	From, To netip.Addr
	Protocol string
	Port     uint16
}

// Trace is how far a connection gets.
type Trace struct {
	VPC     string   `json:"vpc"`
	Allowed bool     `json:"allowed"`
	Passed  []string `json:"passed"`
	Cause   string   `json:"cause,omitempty"`
	Fix     string   `json:"fix,omitempty"`
}

func (s server) trace(r *http.Request) (Trace, error) {
	from, fromErr := netip.ParseAddr(arg(r, "from"))
	to, toErr := netip.ParseAddr(arg(r, "to"))
	port, portErr := strconv.ParseUint(arg(r, "port"), 10, 16)
	if err := errors.Join(fromErr, toErr, portErr); err != nil {
		return Trace{}, Refusal(err.Error())
	}
	trace, err := s.backend.Trace(r.Context(), Flow{arg(r, "vpc"), from, to, arg(r, "protocol"), uint16(port)})
	trace.Passed = list(trace.Passed)
	return trace, err
}

// bastion sends its reply and then holds the request, so the bastion goes with the client however that ends.
func (s server) bastion(w http.ResponseWriter, r *http.Request) {
	replied := false
	err := s.backend.Bastion(r.Context(), arg(r, "vpc"), func(namespace string) error {
		replied = true
		write(w, http.StatusOK, namespace)
		return http.NewResponseController(w).Flush()
	})
	if !replied {
		reply(func(*http.Request) (struct{}, error) { return struct{}{}, err })(w, r)
	}
}

// Trace says whether a VPC lets a connection through, and why.
func (c *Client) Trace(ctx context.Context, f Flow) (Trace, error) {
	return call[Trace](ctx, c, http.MethodGet, "trace", url.Values{
		"vpc": {f.VPC}, "from": {f.From.String()}, "to": {f.To.String()}, "protocol": {f.Protocol}, "port": {strconv.Itoa(int(f.Port))},
	}, nil)
}

// Bastion returns once ctx has ended or the server has let go of the bastion.
func (c *Client) Bastion(ctx context.Context, vpc string, ready func(namespace string) error) error {
	resp, err := c.send(ctx, http.MethodPost, "bastions", url.Values{"vpc": {vpc}}, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	var namespace string
	if err := json.NewDecoder(resp.Body).Decode(&namespace); err != nil {
		return fmt.Errorf("reading the server's reply: %w", err)
	}
	if err := ready(namespace); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, resp.Body) // either way of ending means the same
	return nil
}
