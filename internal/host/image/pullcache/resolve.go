package pullcache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/lazy"
)

const (
	// answerTimeout is under the 30 seconds that containerd waits, so that the pod learns the reason.
	answerTimeout = 25 * time.Second
	// revalidateTimeout is how long a pull of a cached tag waits for a registry that may be gone.
	revalidateTimeout = 5 * time.Second
)

var tagSyntax = lazy.Regexp(`^\w[\w.-]{0,127}$`)

// Manifest returns the manifest with a tag or a digest. It asks the registry where a tag
// points now, and falls back on where it last pointed. The image's blobs follow in the background.
func (c *Cache) Manifest(ctx context.Context, source Source, tagOrDigest string) (Object, error) {
	p, err := c.begin(source)
	if err != nil {
		return Object{}, err
	}
	e := entry{Repository: source.repository(), Tag: tagOrDigest}
	if strings.Contains(tagOrDigest, ":") {
		e.Tag, e.Digest = "", digest.Digest(tagOrDigest)
		err = p.ensureManifest(ctx, e.Digest)
	} else if !tagSyntax.MatchString(e.Tag) {
		return Object{}, fmt.Errorf("%.150q is not a tag", e.Tag)
	} else {
		e.Digest, err = p.shared(ctx, e.Tag, func() (digest.Digest, error) { return p.resolveTag(e.Tag) })
	}
	if err != nil {
		return Object{}, p.explain(e.name(), err)
	}
	m, err := p.shelf.manifest(e.Digest)
	if err != nil {
		return Object{}, fmt.Errorf("%s: %w", e.name(), err)
	}
	if err := p.shelf.remember(e); err != nil {
		return Object{}, err
	}
	if !c.options.Offline {
		_ = c.background(func() { p.complete(e) }) // a closed cache fetches nothing
	}
	file, err := p.shelf.blobs.Open(e.Digest)
	return Object{file, e.Digest, m.MediaType}, err
}

// shared lets the pulls that want one manifest at the same time share a fetch.
func (p pull) shared(ctx context.Context, ref string, fetch func() (digest.Digest, error)) (digest.Digest, error) {
	flight := p.flights.DoChan(p.shelf.dir+" "+p.repository()+" "+ref, func() (any, error) { return fetch() })
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case result := <-flight:
		return result.Val.(digest.Digest), result.Err
	}
}

func (p pull) resolveTag(tag string) (digest.Digest, error) {
	last, cached := p.shelf.tag(p.repository(), tag)
	if !cached {
		return p.fetchManifest(tag)
	}
	current, err := p.revalidate(tag)
	if err == nil && current != last {
		current, err = p.fetchManifest(tag)
	}
	if err == nil || errors.Is(err, ErrUnknown) || errors.Is(err, ErrLogin) {
		return current, err
	}
	if !errors.Is(err, errOffline) {
		p.options.Log.Warn("serving a cached tag unchecked", "image", p.repository()+":"+tag, "error", err)
	}
	return last, nil
}

// revalidate uses HEAD, which Docker Hub does not count as a pull.
func (p pull) revalidate(tag string) (digest.Digest, error) {
	ctx, cancel := context.WithTimeout(p.life, revalidateTimeout)
	defer cancel()
	resp, err := p.request(ctx, http.MethodHead, "manifests", tag)
	if err != nil {
		return "", err
	}
	return digest.Digest(resp.Header.Get("Docker-Content-Digest")), resp.Body.Close()
}

func (p pull) ensureManifest(ctx context.Context, d digest.Digest) error {
	if err := checkDigest(d); err != nil {
		return err
	}
	_, err := p.shared(ctx, d.String(), func() (digest.Digest, error) {
		if _, cached := p.shelf.blobs.Size(d); cached {
			return d, nil
		}
		return p.fetchManifest(d.String())
	})
	return err
}

func (p pull) fetchManifest(ref string) (digest.Digest, error) {
	ctx, cancel := context.WithTimeout(p.life, answerTimeout)
	defer cancel()
	resp, err := p.request(ctx, http.MethodGet, "manifests", ref)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close() //nolint:errcheck // read only
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxManifestSize+1))
	if err != nil {
		return "", err
	}
	if _, err := parseManifest(text); err != nil {
		return "", err
	}
	if got := digest.FromBytes(text); strings.Contains(ref, ":") && got.String() != ref {
		return "", fmt.Errorf("%w: the registry sent %s", blobstore.ErrWrongDigest, got)
	}
	return p.shelf.blobs.Put(text)
}

// complete fetches all of an image. A node asks only for the layers that it lacks,
// and the next node may need the others when the registry is gone.
func (p pull) complete(e entry) {
	if err := p.fetchParts(e.Digest); err != nil && p.life.Err() == nil {
		p.options.Log.Warn("an image is only partly cached", "image", e.name(), "error", err)
	}
}

func (p pull) fetchParts(root digest.Digest) error {
	m, err := p.shelf.manifest(root)
	if err != nil {
		return err
	}
	if child, ok := m.forThisHost(); ok {
		if err := p.ensureManifest(p.life, child); err != nil {
			return err
		}
		if m, err = p.shelf.manifest(child); err != nil {
			return err
		}
	}
	for _, d := range m.blobs() {
		download, err := p.ensureBlob(d)
		if download != nil {
			_, err = download.await(p.life, progress.ended)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
