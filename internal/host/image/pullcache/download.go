package pullcache

import (
	"context"
	"io"
	"os"
	"sync"

	"github.com/slipway-k8s/slipway/internal/blobstore"
)

// progress is how far a download has come.
type progress struct {
	writer  *blobstore.Writer // nil until the registry has answered
	size    int64             // -1 if the registry did not say
	written int64
	done    bool
	err     error
}

func (p progress) ended() bool { return p.done }

// readable holds the last byte back until the blob is verified, so that no reader gets the whole of a wrong one.
func (p progress) readable() int64 {
	if p.done {
		return p.size
	}
	return min(p.written, p.size-1)
}

// download is one fetch of a blob, which any number of readers follow on disk.
type download struct {
	source Source

	mu      sync.Mutex
	now     progress
	changed chan struct{} // closed and replaced on each change
}

func newDownload(source Source) *download {
	return &download{source: source, changed: make(chan struct{})}
}

func (d *download) update(change func(*progress)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.now)
	close(d.changed)
	d.changed = make(chan struct{})
}

// await returns once the progress is enough or the download has ended, with the download's failure if it failed.
func (d *download) await(ctx context.Context, enough func(progress) bool) (progress, error) {
	for {
		d.mu.Lock()
		now, changed := d.now, d.changed
		d.mu.Unlock()
		if now.done || enough(now) {
			return now, now.err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, context.Cause(ctx)
		}
	}
}

// follow returns a reader of the growing file, or nil if the blob has been stored meanwhile.
func (d *download) follow(ctx context.Context) (io.ReadSeekCloser, error) {
	now, err := d.await(ctx, func(p progress) bool { return p.size > 0 })
	if err != nil || now.done {
		return nil, err
	}
	file, err := now.writer.Follow()
	if err != nil { // it has just been committed or discarded
		_, err = d.await(ctx, progress.ended)
		return nil, err
	}
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(follower{ctx, d, file}, 0, now.size), file}, nil
}

// follower makes each read wait for its bytes.
type follower struct {
	ctx      context.Context
	download *download
	file     *os.File
}

func (f follower) ReadAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	if _, err := f.download.await(f.ctx, func(now progress) bool { return now.readable() >= end }); err != nil {
		return 0, err
	}
	return f.file.ReadAt(p, offset)
}
