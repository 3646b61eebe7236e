package ecr

import (
	"cmp"
	"encoding/json"
	"mime"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/slipway-k8s/slipway/internal/blobstore"
)

const (
	maxManifestSize = 4 << 20
	maxParts        = 4200 // ECR's limit on the layers of an image

	dockerManifest = "application/vnd.docker.distribution.manifest.v2+json"
	dockerList     = "application/vnd.docker.distribution.manifest.list.v2+json"
)

// manifest is an image's manifest or an index, in OCI's form or Docker's.
type manifest struct {
	SchemaVersion int                  `json:"schemaVersion"`
	MediaType     string               `json:"mediaType"`
	ArtifactType  string               `json:"artifactType"`
	Config        *ocispec.Descriptor  `json:"config"`
	Layers        []ocispec.Descriptor `json:"layers"`
	Manifests     []ocispec.Descriptor `json:"manifests"`
	Subject       ocispec.Descriptor   `json:"subject"`
	Annotations   map[string]string    `json:"annotations"`
}

func isIndex(mediaType string) bool {
	return mediaType == ocispec.MediaTypeImageIndex || mediaType == dockerList
}

// parseManifest takes the media type that the request gave, which may be empty.
func parseManifest(text []byte, announced string) (m manifest, err error) {
	const member = "imageManifest"
	// Counting comes first, as 4 MiB of empty objects would become hundreds of megabytes of descriptors.
	var counted struct{ Layers, Manifests []struct{} }
	if err = json.Unmarshal(text, &counted); len(counted.Layers)+len(counted.Manifests) > maxParts {
		return m, invalid(member, "must have at most 4200 layers or manifests")
	}
	if err != nil || json.Unmarshal(text, &m) != nil {
		return m, invalid(member, "Invalid JSON syntax")
	}
	if announced, _, _ = mime.ParseMediaType(announced); announced == "application/octet-stream" {
		announced = ""
	}
	m.MediaType = cmp.Or(m.MediaType, announced)
	switch isImage := m.MediaType == ocispec.MediaTypeImageManifest || m.MediaType == dockerManifest; {
	case m.SchemaVersion != 2 || (!isImage && !isIndex(m.MediaType)):
		return m, invalid(member, "must have schemaVersion 2 and the media type of an OCI or Docker image manifest or index")
	case announced != "" && announced != m.MediaType:
		return m, invalid(member, "has the media type "+m.MediaType+", and the request gives another")
	case isImage && (m.Config == nil || m.Manifests != nil):
		return m, invalid(member, "an image must have a config, and no list of manifests")
	case !isImage && (m.Config != nil || m.Layers != nil):
		return m, invalid(member, "an index cannot have a config or layers")
	case slices.ContainsFunc(m.parts(), func(d ocispec.Descriptor) bool { return !blobstore.Valid(d.Digest) }),
		m.Subject.Digest != "" && !blobstore.Valid(m.Subject.Digest):
		return m, invalid(member, "each digest must be sha256: and 64 hexadecimal digits")
	}
	return m, nil
}

// parts lists the images of an index, or the config and layers of an image.
func (m manifest) parts() []ocispec.Descriptor {
	if m.Config == nil {
		return m.Manifests
	}
	return append([]ocispec.Descriptor{*m.Config}, m.Layers...)
}

func (m manifest) artifactType() string {
	if m.ArtifactType == "" && m.Config != nil {
		return m.Config.MediaType
	}
	return m.ArtifactType
}
