package pullcache

import (
	"encoding/json"
	"errors"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const maxManifestSize = 4 << 20

var manifestTypes = []string{
	ocispec.MediaTypeImageIndex, ocispec.MediaTypeImageManifest, string(types.DockerManifestList), string(types.DockerManifestSchema2),
}

var errNotManifest = errors.New("it is not an OCI or Docker image manifest or index of at most 4 MiB")

// manifest is an image's manifest or an index.
type manifest struct {
	SchemaVersion int                  `json:"schemaVersion"`
	MediaType     string               `json:"mediaType"`
	Config        *ocispec.Descriptor  `json:"config"`
	Layers        []ocispec.Descriptor `json:"layers"`
	Manifests     []ocispec.Descriptor `json:"manifests"`
}

func parseManifest(text []byte) (m manifest, err error) {
	if len(text) > maxManifestSize || json.Unmarshal(text, &m) != nil {
		return m, errNotManifest
	}
	// Only OCI's forms may leave their type out.
	if m.MediaType == "" && m.Config != nil {
		m.MediaType = ocispec.MediaTypeImageManifest
	} else if m.MediaType == "" {
		m.MediaType = ocispec.MediaTypeImageIndex
	}
	if m.SchemaVersion != 2 || !slices.Contains(manifestTypes, m.MediaType) {
		return m, errNotManifest
	}
	return m, nil
}

// blobs lists the config and the layers that the registry itself holds.
func (m manifest) blobs() []digest.Digest {
	if m.Config == nil {
		return nil
	}
	all := []digest.Digest{m.Config.Digest}
	for _, layer := range m.Layers {
		if len(layer.URLs) == 0 {
			all = append(all, layer.Digest)
		}
	}
	return all
}

// forThisHost returns the image of an index that a node will choose.
func (m manifest) forThisHost() (digest.Digest, bool) {
	for _, d := range m.Manifests {
		p := d.Platform
		if p != nil && p.OS == "linux" && p.Architecture == runtime.GOARCH && slices.Contains([]string{"", "v1", "v8"}, p.Variant) {
			return d.Digest, true
		}
	}
	return "", false
}
