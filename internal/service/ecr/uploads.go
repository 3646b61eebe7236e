package ecr

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/blobstore"
)

const (
	uploadIdleLimit = 15 * time.Minute
	// maxUploads bounds the files that unfinished uploads hold open.
	maxUploads = 1000
)

var errNoUpload = uploadNotFound.Errorf("The repository has no such upload. One ends after %s without a part, and when the server restarts.", uploadIdleLimit)

// upload is a layer that is still arriving.
type upload struct {
	id, repositoryID string
	blob             *blobstore.Writer
	size             atomic.Int64 // the library asks for it after releasing the upload

	idleSince time.Time // zero while a request holds the upload
}

// uploads gives each upload to one request at a time.
type uploads struct {
	mu   sync.Mutex
	open map[string]*upload
}

// begin returns a new upload, which the caller holds.
func (all *uploads) begin(blobs *blobstore.Store, repositoryID string) (*upload, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.open) >= maxUploads {
		return nil, limitExceeded.Errorf("%d layer uploads are unfinished. Each ends after %s without a part.", maxUploads, uploadIdleLimit)
	}
	blob, err := blobs.Create()
	if err != nil {
		return nil, err
	}
	u := &upload{id: uuid.NewString(), repositoryID: repositoryID, blob: blob}
	all.open[u.id] = u
	return u, nil
}

func (all *uploads) take(id, repositoryID string) (*upload, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	u := all.open[id]
	if u == nil || u.repositoryID != repositoryID {
		return nil, errNoUpload
	}
	if u.idleSince.IsZero() {
		return nil, invalidLayerPart.Errorf("Another part of this upload is still arriving.")
	}
	u.idleSince = time.Time{}
	return u, nil
}

func (all *uploads) release(u *upload) {
	all.mu.Lock()
	defer all.mu.Unlock()
	u.idleSince = time.Now()
}

// drop ends an upload that the caller holds.
func (all *uploads) drop(u *upload) {
	u.blob.Discard()
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.open, u.id)
}

func (all *uploads) dropIdle(limit time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for id, u := range all.open {
		if !u.idleSince.IsZero() && time.Since(u.idleSince) >= limit {
			u.blob.Discard()
			delete(all.open, id)
		}
	}
}
