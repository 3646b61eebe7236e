package ecr

import (
	"context"
	"errors"
	"io"
	"time"

	"cuelabs.dev/go/oci/ociregistry"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/blobstore"
	"github.com/slipway-k8s/slipway/internal/store"
)

// manifestWait is how long an uploaded layer is kept if no manifest names it.
const manifestWait = 24 * time.Hour

func (l layer) descriptor() ocispec.Descriptor {
	return ocispec.Descriptor{MediaType: "application/octet-stream", Digest: l.Digest, Size: l.Size}
}

func (x *exchange) layer(action, path string, d digest.Digest) (l layer, err error) {
	err = x.read(action, path, func(c *api.Call, r repository) error {
		l, err = layers.Get(c.Tx, r.ID, d)
		// If the file has been lost, saying so makes the next push bring it back.
		if _, onDisk := x.service.blobs.Size(d); errors.Is(err, store.ErrNotFound) || (err == nil && !onDisk) {
			return layerMissing.Errorf("The repository with name '%s' has no layer %s", r.Name, d)
		}
		return err
	})
	return l, err
}

func (x *exchange) ResolveBlob(_ context.Context, path string, d digest.Digest) (ocispec.Descriptor, error) {
	l, err := x.layer("BatchCheckLayerAvailability", path, d)
	return l.descriptor(), err
}

func (x *exchange) GetBlob(ctx context.Context, path string, d digest.Digest) (ociregistry.BlobReader, error) {
	return x.GetBlobRange(ctx, path, d, 0, -1)
}

func (x *exchange) GetBlobRange(_ context.Context, path string, d digest.Digest, start, end int64) (ociregistry.BlobReader, error) {
	l, err := x.layer("GetDownloadUrlForLayer", path, d)
	if err != nil {
		return nil, err
	}
	file, err := x.service.blobs.Open(d)
	if err != nil {
		return nil, err
	}
	if end < 0 || end > l.Size {
		end = l.Size
	}
	return content{io.NewSectionReader(file, start, end-start), file, l.descriptor()}, nil
}

func (x *exchange) PushBlobChunked(_ context.Context, path string, _ int) (ociregistry.BlobWriter, error) {
	r, err := x.permitted("InitiateLayerUpload", path)
	if err != nil {
		return nil, err
	}
	u, err := x.service.uploads.begin(x.service.blobs, r.ID)
	return &uploadWriter{upload: u, exchange: x, path: path}, err
}

func (x *exchange) PushBlobChunkedResume(_ context.Context, path, id string, offset int64, _ int) (ociregistry.BlobWriter, error) {
	r, err := x.permitted("UploadLayerPart", path)
	if err != nil {
		return nil, err
	}
	u, err := x.service.uploads.take(id, r.ID)
	if err != nil {
		return nil, err
	}
	// A part that gives no range goes at the end.
	if have := u.blob.Size(); x.http.Header.Get("Content-Range") != "" && offset != have {
		x.service.uploads.release(u)
		return nil, invalidLayerPart.Errorf("The part starts at byte %d, and the upload has %d bytes.", offset, have)
	}
	return &uploadWriter{upload: u, exchange: x, path: path}, nil
}

// uploadWriter is one request's hold on an upload.
type uploadWriter struct {
	*upload
	exchange *exchange
	path     string
}

func (w *uploadWriter) ID() string     { return w.id }
func (w *uploadWriter) Size() int64    { return w.size.Load() }
func (w *uploadWriter) ChunkSize() int { return 1 }

func (w *uploadWriter) Write(p []byte) (int, error) {
	n, err := w.blob.Write(p)
	w.size.Add(int64(n))
	if errors.Is(err, blobstore.ErrTooLarge) {
		err = limitExceeded.Errorf("The layer is too large: %s.", err)
	}
	if err != nil {
		_ = w.Cancel()
	}
	return n, err
}

func (w *uploadWriter) Close() error {
	w.exchange.service.uploads.release(w.upload)
	return nil
}

func (w *uploadWriter) Cancel() error {
	w.exchange.service.uploads.drop(w.upload)
	return nil
}

func (w *uploadWriter) Commit(d digest.Digest) (ocispec.Descriptor, error) {
	const action = "CompleteLayerUpload"
	x, l := w.exchange, layer{RepositoryID: w.repositoryID, Digest: d, Size: w.Size()}
	defer x.service.uploads.drop(w.upload)
	if _, err := x.permitted(action, w.path); err != nil {
		return ocispec.Descriptor{}, err
	}
	x.service.sweeping.RLock()
	defer x.service.sweeping.RUnlock()
	if err := w.blob.Commit(d); errors.Is(err, blobstore.ErrWrongDigest) {
		return ocispec.Descriptor{}, invalidLayer.Errorf("The layer was not stored, because %s.", err)
	} else if err != nil {
		return ocispec.Descriptor{}, err
	}
	return l.descriptor(), x.write(action, w.path, func(c *api.Call, r repository) error {
		if r.ID != l.RepositoryID {
			return errNoUpload
		}
		l.KeptUntil = c.Now.Add(manifestWait)
		return layers.Put(c.Tx, l)
	})
}
