package image

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"

	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// systemImages is the source for pinned.Registry. Layers live in the component cache;
// a manifest and a config follow from them, and are computed for each request.
type systemImages struct {
	cache   *component.Cache
	flights singleflight.Group
}

// Prepare assembles system images now, installing their components, so that no pull waits for it.
func (s *Store) Prepare(ctx context.Context, images ...pinned.Image) error {
	var group errgroup.Group
	for _, img := range images {
		group.Go(func() error {
			_, err := s.system.assemble(ctx, img)
			return err
		})
	}
	return group.Wait()
}

func (s *systemImages) find(ctx context.Context, repository, ref string) (object, error) {
	for _, img := range pinned.Images() {
		// A digest comes from a manifest that we served, so it is no reason to install anything.
		installed := func() bool { return len(img.Programs) == 0 || s.cache.Has(img.Component) }
		if repository != pinned.Registry+"/"+img.Repository || (ref != img.Tag && (!isDigest(ref) || !installed())) {
			continue
		}
		objects, err := s.assembleDetached(ctx, img)
		if err != nil {
			return object{}, err
		}
		for _, o := range objects {
			if o.Digest.String() == ref || (o.isManifest() && ref == img.Tag) {
				return o, nil
			}
		}
	}
	return object{}, errUnknown
}

// assembleDetached goes on when its caller gives up. A build can take longer
// than containerd waits for an answer, and would otherwise never finish.
func (s *systemImages) assembleDetached(ctx context.Context, img pinned.Image) ([]object, error) {
	flight := s.flights.DoChan(img.Reference(), func() (any, error) {
		return s.assemble(context.WithoutCancel(ctx), img)
	})
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case result := <-flight:
		return result.Val.([]object), result.Err
	}
}

// assemble returns the image's manifest, config and layers.
func (s *systemImages) assemble(ctx context.Context, img pinned.Image) ([]object, error) {
	layers, err := s.layers(ctx, img)
	if err != nil {
		return nil, fmt.Errorf("assembling %s: %w", img.Reference(), err)
	}
	config := v1.ConfigFile{
		Architecture: runtime.GOARCH,
		OS:           "linux",
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: img.Entrypoint, Env: []string{"PATH=" + pinned.BinDir + ":/usr/bin"}, WorkingDir: "/"},
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	for _, l := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, l.Digest)
		manifest.Layers = append(manifest.Layers, l.Descriptor)
	}
	configObject, err := jsonObject(types.OCIConfigJSON, config)
	if err != nil {
		return nil, err
	}
	manifest.Config = bare(configObject.Descriptor)
	manifestObject, err := jsonObject(manifest.MediaType, manifest)
	return append(layers, configObject, manifestObject), err
}

// layers puts the most widely shared first, since a node unpacks a common prefix only once.
func (s *systemImages) layers(ctx context.Context, img pinned.Image) ([]object, error) {
	base, err := s.cache.Base(ctx)
	if err != nil {
		return nil, err
	}
	specs := []layerSpec{hostLayer(base)}
	if img.Slipway {
		specs = append(specs, programLayer(base, "slipway"))
	}
	if len(img.Programs) > 0 {
		dir, err := s.cache.Ensure(ctx, img.Component)
		if err != nil {
			return nil, err
		}
		specs = append(specs, programLayer(dir, img.Programs...))
	}
	layers := make([]object, len(specs))
	for i, spec := range specs {
		if layers[i], err = spec.ensure(ctx, s.cache); err != nil {
			return nil, err
		}
	}
	return layers, nil
}

func jsonObject[T v1.Manifest | v1.ConfigFile](mediaType types.MediaType, document T) (object, error) {
	data, err := json.Marshal(document)
	if err != nil {
		return object{}, err
	}
	digest, size, err := v1.SHA256(bytes.NewReader(data))
	return object{Descriptor: v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size, Data: data}}, err
}

// bare keeps only what identifies the content.
func bare(d v1.Descriptor) v1.Descriptor {
	return v1.Descriptor{MediaType: d.MediaType, Digest: d.Digest, Size: d.Size}
}
