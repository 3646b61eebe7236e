package operator

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// ErrUnreachable matches the errors of calls that no server holding the profile's CA answered.
var ErrUnreachable = errors.New("the server does not answer")

// HTTPClient trusts this server's CA and no other, and uses no proxy.
func (p Profile) HTTPClient() (*http.Client, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(p.CACertificate)) {
		return nil, errors.New("the profile holds no CA certificate")
	}
	return &http.Client{Transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     30 * time.Second,
	}}, nil
}

// Client is a Backend whose methods call a server. A Refusal there is a Refusal here.
type Client struct {
	profile Profile
	http    *http.Client
}

// NewClient makes no connection yet.
func NewClient(p Profile) (*Client, error) {
	client, err := p.HTTPClient()
	if err != nil {
		return nil, err
	}
	return &Client{p, client}, nil
}

// Status describes every cluster.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, http.MethodGet, "status", nil, nil)
}

// Machines lists every machine.
func (c *Client) Machines(ctx context.Context) ([]Machine, error) {
	return call[[]Machine](ctx, c, http.MethodGet, "machines", nil, nil)
}

// MachineLogs returns the latest output of one program, or of each if program is empty.
func (c *Client) MachineLogs(ctx context.Context, id, program string) ([]ProgramLog, error) {
	return call[[]ProgramLog](ctx, c, http.MethodGet, "machines/logs", url.Values{"id": {id}, "program": {program}}, nil)
}

// ActOnMachine kills, pauses, resumes or terminates a machine.
func (c *Client) ActOnMachine(ctx context.Context, id string, action Action) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, "machines/actions", url.Values{"id": {id}, "action": {string(action)}}, nil)
	return err
}

// AdvanceClock moves the service clock forward and returns the new time.
func (c *Client) AdvanceClock(ctx context.Context, by time.Duration) (time.Time, error) {
	return call[time.Time](ctx, c, http.MethodPost, "clock/advance", url.Values{"by": {by.String()}}, nil)
}

// LoadImages streams an image archive to the server.
func (c *Client) LoadImages(ctx context.Context, archive io.Reader) ([]Image, error) {
	return call[[]Image](ctx, c, http.MethodPost, "images", nil, io.NopCloser(archive))
}

// Images lists the loaded and the cached images.
func (c *Client) Images(ctx context.Context) ([]StoredImage, error) {
	return call[[]StoredImage](ctx, c, http.MethodGet, "images", nil, nil)
}

// PruneImages removes the cached images that no node has pulled in that long.
func (c *Client) PruneImages(ctx context.Context, unusedFor time.Duration) (Pruned, error) {
	return call[Pruned](ctx, c, http.MethodPost, "images/prune", url.Values{"unusedFor": {unusedFor.String()}}, nil)
}

// Quotas lists every quota.
func (c *Client) Quotas(ctx context.Context) ([]Quota, error) {
	return call[[]Quota](ctx, c, http.MethodGet, "quotas", nil, nil)
}

// SetQuota changes an adjustable quota.
func (c *Client) SetQuota(ctx context.Context, name string, value int) error {
	_, err := call[struct{}](ctx, c, http.MethodPut, "quotas", url.Values{"name": {name}, "value": {strconv.Itoa(value)}}, nil)
	return err
}

// CreateAccount makes an account and returns its root key.
func (c *Client) CreateAccount(ctx context.Context, id string) (Keys, error) {
	return call[Keys](ctx, c, http.MethodPost, "accounts", url.Values{"id": {id}}, nil)
}

// Why explains the denial of a request, or the latest denial if requestID is empty.
func (c *Client) Why(ctx context.Context, requestID string) (Denial, error) {
	return call[Denial](ctx, c, http.MethodGet, "why", url.Values{"requestId": {requestID}}, nil)
}

func call[T any](ctx context.Context, c *Client, method, path string, args url.Values, body io.Reader) (T, error) {
	var result T
	resp, err := c.send(ctx, method, path, args, body)
	if err != nil {
		return result, err
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	if err := json.NewDecoder(resp.Body).Decode(&result); err != nil {
		return result, fmt.Errorf("reading the server's reply: %w", err)
	}
	return result, nil
}

// send returns only a reply that reports success.
func (c *Client) send(ctx context.Context, method, path string, args url.Values, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.profile.TLSEndpoint+Prefix+path+"?"+args.Encode(), body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.profile.Token)
	resp, err := c.http.Do(req)
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w at %s (%w)", ErrUnreachable, c.profile.TLSEndpoint, errors.Unwrap(err))
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close() //nolint:errcheck // only read
		return nil, failureOf(resp)
	}
	return resp, nil
}

func failureOf(resp *http.Response) error {
	var f failure
	if err := json.NewDecoder(resp.Body).Decode(&f); err != nil || f.Message == "" {
		return fmt.Errorf("the server answered %s", resp.Status)
	}
	if resp.StatusCode == http.StatusBadRequest {
		return Refusal(f.Message)
	}
	return errors.New(f.Message)
}
