package pullcache

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
)

// Image is one name in the cache.
type Image struct {
	Name     string
	Digest   digest.Digest
	Size     int64 // of what is on disk, shared layers included
	Complete bool  // a node could pull it without the registry
	Private  bool  // it was fetched with a pod's login
	LastUsed time.Time
}

// List returns the cached images by name.
func (c *Cache) List() []Image {
	var images []Image
	for _, s := range c.shelves() {
		for _, e := range s.list() {
			images = append(images, c.describe(s, e))
		}
	}
	return sorted(images)
}

func sorted(images []Image) []Image {
	slices.SortFunc(images, func(a, b Image) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.LastUsed.Compare(b.LastUsed)) })
	return images
}

func (c *Cache) describe(s *shelf, e entry) Image {
	img := Image{Name: e.name(), Digest: e.Digest, Private: s != c.public, LastUsed: e.LastUsed}
	parts := map[digest.Digest]bool{}
	s.reach(e.Digest, parts)
	for d := range parts {
		size, _ := s.blobs.Size(d)
		img.Size += size
	}
	m, _ := s.manifest(e.Digest) // one that cannot be read has no config
	if child, ok := m.forThisHost(); ok {
		m, _ = s.manifest(child)
	}
	img.Complete = m.Config != nil && !slices.ContainsFunc(m.blobs(), func(d digest.Digest) bool {
		_, own := s.blobs.Size(d)
		_, public := c.public.blobs.Size(d)
		return !own && !public
	})
	return img
}

// reach adds a manifest and all that it names.
func (s *shelf) reach(root digest.Digest, found map[digest.Digest]bool) {
	if found[root] {
		return
	}
	found[root] = true
	m, _ := s.manifest(root) // of most platforms' images, only the digest is here
	for _, child := range m.Manifests {
		s.reach(child.Digest, found)
	}
	for _, d := range m.blobs() {
		found[d] = true
	}
}

// Prune removes the images that no node has asked for since a time, and every blob that
// the others do not need. A pull that is under way may fail, and the kubelet then repeats it.
func (c *Cache) Prune(unusedSince time.Time) (removed []Image, freed int64, err error) {
	// Private images use public layers, so the public shelf goes last and keeps what they need.
	keep := map[digest.Digest]bool{}
	for _, s := range slices.Backward(c.shelves()) {
		images, bytes, failure := c.prune(s, unusedSince, keep)
		removed, freed, err = append(removed, images...), freed+bytes, errors.Join(err, failure)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return sorted(removed), freed, errors.Join(err, c.dropEmptyShelves(0))
}

func (c *Cache) prune(s *shelf, unusedSince time.Time, keep map[digest.Digest]bool) (removed []Image, freed int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var kept []entry
	for _, e := range s.entries {
		if e.LastUsed.After(unusedSince) {
			kept = append(kept, e)
		} else {
			removed = append(removed, c.describe(s, e))
		}
	}
	if err := s.save(kept); err != nil {
		return nil, 0, err
	}
	needed := map[digest.Digest]bool{}
	for _, e := range kept {
		s.reach(e.Digest, needed)
	}
	maps.Copy(keep, needed)
	if s == c.public {
		needed = keep
	}
	freed, err = s.blobs.Sweep(needed)
	return removed, freed, err
}

// dropEmptyShelves spares that many of those that were asked for last. The caller holds mu.
func (c *Cache) dropEmptyShelves(spare int) (err error) {
	var empty []string
	for fingerprint, s := range c.private {
		if len(s.list()) == 0 {
			empty = append(empty, fingerprint)
		}
	}
	slices.SortFunc(empty, func(a, b string) int { return c.private[b].asked.Compare(c.private[a].asked) })
	for _, fingerprint := range empty[min(spare, len(empty)):] {
		err = errors.Join(err, os.RemoveAll(c.private[fingerprint].dir))
		delete(c.private, fingerprint)
	}
	return err
}
