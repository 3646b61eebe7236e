package image

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// standIns serves a system image under the name and tag that its makers give the same release, once
// its component is installed. Every other tag, and the makers' own digests, are left to their registry.
type standIns struct{ system *systemImages }

func (s standIns) find(ctx context.Context, repository, ref string) (object, error) {
	for _, img := range pinned.Images() {
		if img.Upstream != repository || !s.system.cache.Has(img.Component) {
			continue
		}
		if ref == img.Component.Version {
			ref = img.Tag
		} else if !isDigest(ref) {
			continue
		}
		return s.system.find(ctx, pinned.Registry+"/"+img.Repository, ref)
	}
	return object{}, errUnknown
}
