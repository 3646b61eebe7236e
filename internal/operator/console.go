package operator

import (
	"context"
	"net/http"
)

// ConsoleDoor is the part of a Backend that lets a browser into the web console.
type ConsoleDoor interface {
	// ConsoleLink returns the path and query of a link that signs one browser in, once and for a few minutes.
	ConsoleLink(ctx context.Context) (string, error)
}

// ConsoleLink returns the path and query of a sign-in link.
func (c *Client) ConsoleLink(ctx context.Context) (string, error) {
	return call[string](ctx, c, http.MethodPost, "console/links", nil, nil)
}

// Endpoint is the server's address for plain HTTP, which a browser opens without trusting the server's CA.
func (c *Client) Endpoint() string { return c.profile.Endpoint }

func (s server) consoleLink(r *http.Request) (string, error) {
	return s.backend.ConsoleLink(r.Context())
}
