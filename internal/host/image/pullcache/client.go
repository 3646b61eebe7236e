package pullcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/net/http/httpproxy"
)

// maxSessions bounds the remembered logins.
const maxSessions = 256

var errOffline = errors.New("the server is offline")

// clients talks to registries.
type clients struct {
	registries Registries
	guard      guard

	mu       sync.Mutex
	sessions map[Source]session
}

// session is a client that has logged in to one repository, and renews its token by itself.
type session struct {
	client *http.Client
	base   url.URL // of the repository
}

func newClients(registries Registries, proxies httpproxy.Config) *clients {
	choose := proxies.ProxyFunc()
	proxy := func(r *http.Request) (*url.URL, error) { return choose(r.URL) }
	return &clients{registries: registries, guard: newGuard(proxy), sessions: map[Source]session{}}
}

// request returns a response with status 200.
func (p pull) request(ctx context.Context, method, kind, ref string) (*http.Response, error) {
	if p.options.Offline {
		return nil, errOffline
	}
	s, err := p.clients.session(ctx, p.Source)
	if err != nil {
		return nil, classify(err)
	}
	req, err := http.NewRequestWithContext(ctx, method, s.base.JoinPath(kind, ref).String(), nil)
	if err != nil {
		return nil, err
	}
	if kind == "manifests" {
		req.Header.Set("Accept", strings.Join(manifestTypes, ", "))
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, classify(err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close() //nolint:errcheck // read only
		resp.Body = io.NopCloser(io.LimitReader(resp.Body, 1<<10))
		return nil, classify(transport.CheckError(resp, http.StatusOK))
	}
	return resp, nil
}

// classify tells a registry's verdict from its absence. It leaves out URLs, since one that
// a registry redirected to may be signed, and the message ends up in a pod's events.
func classify(err error) error {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		status := fmt.Sprintf("%d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
		if len(answer.Errors) > 0 {
			status += fmt.Sprintf(": %.300s", answer.Errors[0].Message)
		}
		switch answer.StatusCode {
		case http.StatusNotFound:
			return ErrUnknown
		case http.StatusUnauthorized, http.StatusForbidden:
			return fmt.Errorf("%w (%s)", ErrLogin, status)
		}
		return fmt.Errorf("the registry answered %s", status)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (c *clients) session(ctx context.Context, source Source) (session, error) {
	c.mu.Lock()
	s, ok := c.sessions[source]
	c.mu.Unlock()
	if ok {
		return s, nil
	}
	s, err := c.logIn(ctx, source)
	if err != nil {
		return s, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.sessions) >= maxSessions {
		clear(c.sessions)
	}
	c.sessions[source] = s
	return s, nil
}

func (c *clients) logIn(ctx context.Context, source Source) (session, error) {
	upstream := c.registries[source.Registry]
	address, carrier := url.URL{Scheme: "https", Host: source.Registry}, http.RoundTripper(c.guard)
	if upstream.Mirror != nil {
		address, carrier = *upstream.Mirror, c.guard.proxied
	}
	var options []name.Option
	if address.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(address.Host, options...)
	if err != nil {
		return session{}, err
	}
	auth := authn.Anonymous
	if login := cmp.Or(source.Login, upstream.Login); login != (Login{}) {
		auth = &authn.Basic{Username: login.Username, Password: login.Password}
	}
	repository := strings.TrimPrefix(path.Join(address.Path, source.Path), "/")
	base := url.URL{Scheme: address.Scheme, Host: registry.RegistryStr(), Path: "/v2/" + repository}
	authorized, err := transport.NewWithContext(ctx, registry, auth, fixedScheme{base, carrier}, []string{"repository:" + repository + ":pull"})
	return session{&http.Client{Transport: authorized}, base}, err
}

// fixedScheme stops the library from trying both schemes on a registry, which could send a password in the clear.
type fixedScheme struct {
	registry url.URL
	next     http.RoundTripper
}

func (f fixedScheme) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host == f.registry.Host && r.URL.Scheme != f.registry.Scheme {
		r = r.Clone(r.Context())
		r.URL.Scheme = f.registry.Scheme
	}
	return f.next.RoundTrip(r)
}
