package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway-k8s/slipway/internal/fsync"
)

// What the library keeps in its directory.
const (
	listFile    = "images.json"
	blobsDir    = "blobs" // by SHA-256, in hex
	incomingDir = "incoming"
)

// record is one name of a loaded image.
type record struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag,omitempty"` // empty if the archive named it by digest

	// Content starts with what the name stands for. After any indexes
	// come this host's manifest, its config and its layers.
	Content []v1.Descriptor `json:"content"`
}

func (r record) digest() string { return r.Content[0].Digest.String() }

func (r record) name() string {
	if r.Tag == "" {
		return r.Repository + "@" + r.digest()
	}
	return r.Repository + ":" + r.Tag
}

// library is the source of loaded images. Replacing its list by a rename commits a
// load; a blob that the list does not name is rubbish.
type library struct {
	dir string

	writing sync.Mutex // serialises commits without making pulls wait for the disk
	mu      sync.Mutex
	records []record // sorted by name, and never changed in place
}

func openLibrary(dir string) (*library, error) {
	l := &library{dir: dir}
	incoming := filepath.Join(dir, incomingDir)
	if err := errors.Join(os.RemoveAll(incoming), os.MkdirAll(incoming, 0o700), os.MkdirAll(filepath.Join(dir, blobsDir), 0o700)); err != nil {
		return nil, fmt.Errorf("opening the image store: %w", err)
	}
	data, err := os.ReadFile(filepath.Join(dir, listFile))
	if err == nil {
		err = json.Unmarshal(data, &l.records)
	}
	if err == nil && slices.ContainsFunc(l.records, func(r record) bool { return len(r.Content) == 0 }) {
		err = errors.New("an image has no content")
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the list of loaded images in %s cannot be read; remove that directory and load them again: %w", dir, err)
	}
	l.collect()
	return l, nil
}

func (l *library) list() []record {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.records
}

func (l *library) blobPath(digest v1.Hash) string { return filepath.Join(l.dir, blobsDir, digest.Hex) }

func (l *library) find(_ context.Context, repository, ref string) (object, error) {
	for _, r := range l.list() {
		if r.Repository != repository {
			continue
		}
		for i, d := range r.Content {
			if d.Digest.String() == ref || (i == 0 && r.Tag == ref) {
				return object{d, l.blobPath(d.Digest)}, nil
			}
		}
	}
	return object{}, errUnknown
}

// commit takes the records' blobs out of the archive, and replaces the records of the same names.
func (l *library) commit(a *archive, added []record) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	defer l.collect()

	for _, r := range added {
		for _, d := range r.Content {
			if err := keep(a.blobPath(d.Digest), l.blobPath(d.Digest)); err != nil {
				return err
			}
		}
	}
	records := merged(l.list(), added)

	next := filepath.Join(a.dir, listFile)
	_, err := writeDurably(next, 0o600, func(w io.Writer) error { return json.NewEncoder(w).Encode(records) })
	if err := errors.Join(err, fsync.Path(filepath.Join(l.dir, blobsDir))); err != nil {
		return err
	}
	if err := os.Rename(next, filepath.Join(l.dir, listFile)); err != nil {
		return err
	}
	l.mu.Lock()
	l.records = records
	l.mu.Unlock()
	return fsync.Path(l.dir)
}

// merged returns a new list, sorted by name, in which the added records replace those of the same names.
func merged(records, added []record) []record {
	records = slices.Clone(records)
	for _, r := range added {
		records = append(slices.DeleteFunc(records, func(old record) bool { return old.name() == r.name() }), r)
	}
	slices.SortFunc(records, func(a, b record) int { return strings.Compare(a.name(), b.name()) })
	return records
}

// keep moves a blob into the library unless it is there.
func keep(from, to string) error {
	if _, err := os.Stat(to); err == nil {
		return nil
	}
	if err := fsync.Path(from); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// collect removes the blobs that no image uses. One that stays is tried again after the next load.
func (l *library) collect() {
	used := map[string]bool{}
	for _, r := range l.list() {
		for _, d := range r.Content {
			used[d.Digest.Hex] = true
		}
	}
	blobs, _ := os.ReadDir(filepath.Join(l.dir, blobsDir))
	for _, blob := range blobs {
		if !used[blob.Name()] {
			_ = os.Remove(filepath.Join(l.dir, blobsDir, blob.Name()))
		}
	}
}
