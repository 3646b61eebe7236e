package pullcache

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/blobstore"
)

const (
	listFile = "images.json"
	// useGrain keeps a burst of pulls from rewriting the list for each.
	useGrain = time.Second
)

// entry is a name under which an image was pulled.
type entry struct {
	Repository string        `json:"repository"`
	Tag        string        `json:"tag,omitempty"` // empty if it was pulled by digest
	Digest     digest.Digest `json:"digest"`
	LastUsed   time.Time     `json:"lastUsed"`
}

func (e entry) name() string {
	if e.Tag == "" {
		return e.Repository + "@" + e.Digest.String()
	}
	return e.Repository + ":" + e.Tag
}

// shelf holds what one audience may read: everybody, or the holders of one login.
// Within it a digest is enough, so images share their layers.
type shelf struct {
	dir   string
	blobs *blobstore.Store
	asked time.Time // when a pull last wanted it; the cache's mu guards this

	mu      sync.Mutex
	entries []entry

	fetching  sync.Mutex
	downloads map[digest.Digest]*download
}

func openShelf(dir string) (*shelf, error) {
	blobs, err := blobstore.Open(dir)
	if err != nil {
		return nil, err
	}
	s := &shelf{dir: dir, blobs: blobs, downloads: map[digest.Digest]*download{}}
	text, err := os.ReadFile(filepath.Join(dir, listFile))
	if err == nil {
		err = json.Unmarshal(text, &s.entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the list of cached images in %s cannot be read; remove that directory, and they will be fetched again: %w", dir, err)
	}
	return s, nil
}

func (s *shelf) manifest(d digest.Digest) (manifest, error) {
	if size, _ := s.blobs.Size(d); size > maxManifestSize {
		return manifest{}, errNotManifest
	}
	text, err := s.blobs.Read(d)
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(text)
}

func (s *shelf) list() []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries)
}

func (s *shelf) holds(repository string) bool {
	return slices.ContainsFunc(s.list(), func(e entry) bool { return e.Repository == repository })
}

// tag returns where a tag last pointed, if that manifest is still here.
func (s *shelf) tag(repository, tag string) (digest.Digest, bool) {
	for _, e := range s.list() {
		if e.Repository == repository && e.Tag == tag {
			_, stored := s.blobs.Size(e.Digest)
			return e.Digest, stored
		}
	}
	return "", false
}

// remember records a pull. A digest that another entry covers counts as a use of that entry.
func (s *shelf) remember(e entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	e.LastUsed = time.Now().UTC()
	i := slices.IndexFunc(s.entries, func(old entry) bool { return old.name() == e.name() })
	if i < 0 && e.Tag == "" {
		if i = slices.IndexFunc(s.entries, func(old entry) bool { return old.Repository == e.Repository && s.covers(old, e.Digest) }); i >= 0 {
			e = entry{e.Repository, s.entries[i].Tag, s.entries[i].Digest, e.LastUsed}
		}
	}
	if i < 0 {
		return s.save(append(slices.Clone(s.entries), e))
	}
	if old := s.entries[i]; old.Digest == e.Digest && e.LastUsed.Sub(old.LastUsed) < useGrain {
		return nil
	}
	return s.save(slices.Replace(slices.Clone(s.entries), i, i+1, e))
}

// covers reports whether the entry is the manifest with that digest, or an index that lists it.
func (s *shelf) covers(e entry, d digest.Digest) bool {
	if e.Digest == d {
		return true
	}
	m, _ := s.manifest(e.Digest) // one that cannot be read lists nothing
	return slices.ContainsFunc(m.Manifests, func(child ocispec.Descriptor) bool { return child.Digest == d })
}

// save replaces the list. The caller holds mu.
func (s *shelf) save(entries []entry) error {
	path := filepath.Join(s.dir, listFile)
	f, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(entries), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	s.entries = entries
	return nil
}
