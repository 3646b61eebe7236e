// Package pullcache keeps the images that nodes pull from registries outside the server.
// It fetches each blob once, and goes on serving what it has when a registry is gone.
package pullcache

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sync/singleflight"

	"github.com/slipway-k8s/slipway/internal/blobstore"
)

// The answers of a registry that callers pass on. After any other failure, the cache serves what it has.
var (
	ErrUnknown = errors.New("the registry does not have it")
	ErrLogin   = errors.New("the registry refused access")
)

// Options configures a Cache.
type Options struct {
	Dir        string // one process at a time may use it
	Offline    bool
	Registries Registries
	Proxy      httpproxy.Config // the operator's HTTPS_PROXY, HTTP_PROXY and NO_PROXY
	Log        *slog.Logger
}

// Cache is safe for concurrent use.
type Cache struct {
	options Options
	clients *clients
	public  *shelf
	flights singleflight.Group // of manifests

	// Fetches belong to the cache and not to the request that began them, which may give up.
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	private map[string]*shelf // by Login.fingerprint
}

const (
	publicDir  = "public"
	privateDir = "private"

	// maxEmptyShelves bounds what logins that have fetched nothing leave behind. Any pod can make up new ones.
	maxEmptyShelves = 64
)

// Open reads the lists of cached images. The caller must call Close.
func Open(options Options) (*Cache, error) {
	public, err := openShelf(filepath.Join(options.Dir, publicDir))
	if err != nil {
		return nil, err
	}
	c := &Cache{options: options, clients: newClients(options.Registries, options.Proxy), public: public, private: map[string]*shelf{}}
	logins, _ := os.ReadDir(filepath.Join(options.Dir, privateDir)) // absent until the first private pull
	for _, login := range logins {
		if _, err := c.privateShelf(login.Name()); err != nil {
			return nil, err
		}
	}
	c.life, c.stop = context.WithCancel(context.Background())
	return c, nil
}

// Close ends the fetches under way, and waits for them.
func (c *Cache) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.running.Wait()
}

// background starts work unless the cache is closed.
func (c *Cache) background(work func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return errors.New("the server is stopping")
	}
	c.running.Go(work)
	return nil
}

// Login is a user name and password for a registry.
type Login struct{ Username, Password string }

func (l Login) fingerprint(registry string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", registry, l.Username, l.Password)))
}

// Source is a repository, as one puller sees it.
type Source struct {
	Registry string // such as docker.io
	Path     string // such as library/nginx
	// Login is from the pod's image pull secret. What it fetches is served only to the same login.
	Login Login
}

func (s Source) repository() string { return s.Registry + "/" + s.Path }

// Object is a manifest or a blob. The caller closes it.
type Object struct {
	io.ReadSeekCloser
	Digest    digest.Digest
	MediaType string
}

// pull is a source together with where its content is kept.
type pull struct {
	*Cache
	Source
	shelf *shelf
}

func (c *Cache) begin(s Source) (p pull, err error) {
	p = pull{c, s, c.public}
	if s.Login != (Login{}) {
		p.shelf, err = c.privateShelf(s.Login.fingerprint(s.Registry))
	}
	return p, err
}

func (c *Cache) privateShelf(fingerprint string) (*shelf, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.private[fingerprint]
	if s == nil {
		if err := c.dropEmptyShelves(maxEmptyShelves - 1); err != nil {
			return nil, err
		}
		var err error
		if s, err = openShelf(filepath.Join(c.options.Dir, privateDir, fingerprint)); err != nil {
			return nil, err
		}
		c.private[fingerprint] = s
	}
	s.asked = time.Now()
	return s, nil
}

func (c *Cache) shelves() []*shelf {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := []*shelf{c.public}
	for _, s := range c.private {
		all = append(all, s)
	}
	return all
}

// explain says why something that the cache lacks cannot be had.
func (p pull) explain(name string, err error) error {
	if errors.Is(err, ErrUnknown) || errors.Is(err, ErrLogin) {
		return err
	}
	// A client sends its login only when asked, and with it may find what it stored before.
	for _, s := range p.shelves() {
		if p.shelf == p.public && s != p.public && s.holds(p.repository()) {
			return ErrLogin
		}
	}
	if errors.Is(err, errOffline) {
		return fmt.Errorf("%s is not in the image cache, and the server runs with --offline; pull it once without that flag, or add it with `slipway image load FILE`", name)
	}
	return fmt.Errorf("%s is not in the image cache, and fetching it failed: %w", name, err)
}

func checkDigest(d digest.Digest) error {
	if !blobstore.Valid(d) {
		return fmt.Errorf("%.100q is not a SHA-256 digest", d)
	}
	return nil
}
