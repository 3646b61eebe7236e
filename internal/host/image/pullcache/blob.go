package pullcache

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/slipway-k8s/slipway/internal/blobstore"
)

// stallLimit is how long a registry may send nothing in the middle of a blob.
const stallLimit = time.Minute

var errStalled = errors.New("the registry stopped sending")

// Blob returns a layer or a config. While one is being fetched, every reader follows that one
// download, and gets the last byte only after the digest has been checked.
func (c *Cache) Blob(ctx context.Context, source Source, d digest.Digest) (Object, error) {
	p, err := c.begin(source)
	if err != nil {
		return Object{}, err
	}
	content, err := p.openBlob(ctx, d)
	if err != nil {
		return Object{}, p.explain(source.repository()+"@"+d.String(), err)
	}
	return Object{content, d, "application/octet-stream"}, nil
}

func (p pull) openBlob(ctx context.Context, d digest.Digest) (io.ReadSeekCloser, error) {
	download, err := p.ensureBlob(d)
	if err != nil {
		return nil, err
	}
	if download != nil {
		reader, err := download.follow(ctx)
		if err != nil && ctx.Err() == nil && download.source != p.Source {
			return p.openBlob(ctx, d) // another repository's failure says nothing about this one
		}
		if reader != nil || err != nil {
			return reader, err
		}
	}
	file, err := p.shelf.blobs.Open(d)
	if errors.Is(err, fs.ErrNotExist) {
		return p.public.blobs.Open(d)
	}
	return file, err
}

// ensureBlob returns nil if the blob is stored, and otherwise its download.
func (p pull) ensureBlob(d digest.Digest) (*download, error) {
	if err := checkDigest(d); err != nil {
		return nil, err
	}
	s := p.shelf
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if running := s.downloads[d]; running != nil {
		return running, nil
	}
	_, own := s.blobs.Size(d)
	if _, public := p.public.blobs.Size(d); own || public {
		return nil, nil
	}
	dl := newDownload(p.Source)
	err := p.background(func() {
		err := p.fetchBlob(d, dl)
		s.fetching.Lock()
		delete(s.downloads, d)
		s.fetching.Unlock()
		dl.update(func(now *progress) { now.done, now.err = true, err })
	})
	if err != nil {
		return nil, err
	}
	s.downloads[d] = dl
	return dl, nil
}

func (p pull) fetchBlob(d digest.Digest, dl *download) error {
	ctx, cancel := context.WithCancelCause(p.life)
	defer cancel(nil)
	watchdog := time.AfterFunc(answerTimeout, func() { cancel(errStalled) })
	defer watchdog.Stop()

	resp, err := p.request(ctx, http.MethodGet, "blobs", d.String())
	if err != nil {
		return err
	}
	defer resp.Body.Close() //nolint:errcheck // read only
	if resp.ContentLength > blobstore.MaxSize {
		return blobstore.ErrTooLarge
	}
	w, err := p.shelf.blobs.Create()
	if err != nil {
		return err
	}
	defer w.Discard()
	dl.update(func(now *progress) { now.writer, now.size = w, resp.ContentLength })

	_, err = io.Copy(writerFunc(func(chunk []byte) (int, error) {
		watchdog.Reset(stallLimit)
		n, err := w.Write(chunk)
		dl.update(func(now *progress) { now.written += int64(n) })
		return n, err
	}), resp.Body)
	if err != nil {
		return err
	}
	return w.Commit(d)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
