// Package etcd is what a host does to a member's etcd: it changes the membership and takes snapshots
// through etcd's JSON gateway, which spares the binary gRPC, and runs etcdutl on snapshot files.
package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// Client talks to one member.
type Client struct{ http *http.Client }

// NewClient takes PEM, and makes no connection yet.
func NewClient(ca, cert, key []byte, dial func(context.Context) (net.Conn, error)) (*Client, error) {
	roots := x509.NewCertPool()
	identity, err := tls.X509KeyPair(cert, key)
	if err != nil || !roots.AppendCertsFromPEM(ca) {
		return nil, errors.Join(errors.New("the machine has no usable etcd certificates"), err)
	}
	return &Client{&http.Client{Transport: &http.Transport{
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		TLSClientConfig:       &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{identity}, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   5 * time.Second,
		ResponseHeaderTimeout: 30 * time.Second,
		DisableKeepAlives:     true,
	}}}, nil
}

type member struct {
	ID        string   `json:"ID,omitempty"`
	PeerURLs  []string `json:"peerURLs,omitempty"`
	IsLearner bool     `json:"isLearner,omitempty"`
}

type membership struct {
	Members []member `json:"members"`
}

func (m member) at(peerURL string) bool { return slices.Contains(m.PeerURLs, peerURL) }

// AddLearner makes the peer a member if it is none. Any other learner is left over, and would be in its way.
func (c *Client) AddLearner(ctx context.Context, peerURL string) error {
	all, err := c.members(ctx)
	if err != nil || slices.ContainsFunc(all, func(m member) bool { return m.at(peerURL) }) {
		return err
	}
	for _, m := range all {
		if m.IsLearner {
			if err := c.change(ctx, "remove", member{ID: m.ID}); err != nil {
				return err
			}
		}
	}
	return c.change(ctx, "add", member{PeerURLs: []string{peerURL}, IsLearner: true})
}

// Promote gives the peer a vote if it has none. etcd refuses until the learner has caught up.
func (c *Client) Promote(ctx context.Context, peerURL string) error {
	all, err := c.members(ctx)
	switch i := slices.IndexFunc(all, func(m member) bool { return m.at(peerURL) }); {
	case err != nil:
		return err
	case i < 0:
		return fmt.Errorf("%s is not a member of etcd", peerURL)
	case all[i].IsLearner:
		return c.change(ctx, "promote", member{ID: all[i].ID})
	}
	return nil
}

// Remove takes the peer out of etcd if it is a member. etcd refuses if that would cost its quorum.
func (c *Client) Remove(ctx context.Context, peerURL string) error {
	all, err := c.members(ctx)
	if i := slices.IndexFunc(all, func(m member) bool { return m.at(peerURL) }); i >= 0 {
		return c.change(ctx, "remove", member{ID: all[i].ID})
	}
	return err
}

func (c *Client) members(ctx context.Context) ([]member, error) {
	body, err := c.post(ctx, "cluster/member/list", []byte(`{"linearizable":true}`))
	if err != nil {
		return nil, err
	}
	defer body.Close() //nolint:errcheck // only read
	var reply membership
	err = json.NewDecoder(body).Decode(&reply)
	return reply.Members, err
}

func (c *Client) change(ctx context.Context, verb string, m member) error {
	request, err := json.Marshal(m)
	if err != nil {
		return err
	}
	body, err := c.post(ctx, "cluster/member/"+verb, request)
	if err != nil {
		return err
	}
	return body.Close()
}

type failure struct {
	Message string `json:"message"`
}

func (f failure) Error() string { return f.Message }

var errLeaderChanged = failure{"etcdserver: leader changed"}

// Snapshot writes a copy of the member's database, which ends in its own SHA-256 sum.
func (c *Client) Snapshot(ctx context.Context, to io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	const patience = 30 * time.Second
	stalled := time.AfterFunc(patience, func() { cancel(errors.New("etcd stopped sending")) })
	defer stalled.Stop()
	// A linearizable read waits until this member has applied every acknowledged write.
	_, err := c.members(ctx)
	for errors.Is(err, errLeaderChanged) { // the next read waits for the new leader
		_, err = c.members(ctx)
	}
	if err != nil {
		return err
	}
	body, err := c.post(ctx, "maintenance/snapshot", []byte("{}"))
	if err != nil {
		return err
	}
	defer body.Close() //nolint:errcheck // only read
	for stream := json.NewDecoder(body); ; stalled.Reset(patience) {
		var part struct {
			Result struct{ Blob []byte }
			Error  *failure
		}
		switch err := stream.Decode(&part); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case part.Error != nil:
			return part.Error
		}
		if _, err := to.Write(part.Result.Blob); err != nil {
			return err
		}
	}
}

// post names the loopback address, which every member's certificate has; the dial decides who answers.
func (c *Client) post(ctx context.Context, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://127.0.0.1/v3/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("etcd's %s: %w", path, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close() //nolint:errcheck // only read
	refusal := failure{response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&refusal) // the status has to do otherwise
	return nil, fmt.Errorf("etcd's %s: %w", path, refusal)
}
