package image

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	ociIndexFile  = "index.json"
	maxIndexDepth = 4

	containerdNameAnnotation = "io.containerd.image.name"
	ociNameAnnotation        = "org.opencontainers.image.ref.name"
	subjectAnnotation        = "io.containerd.manifest.subject"
)

func (a *archive) ociContents() ([]listed, error) {
	file, _ := a.file(ociIndexFile)
	index, err := decode[v1.IndexManifest](a, ociIndexFile, file)
	if err != nil {
		return nil, err
	}
	var images []listed
	for _, d := range index.Manifests {
		if d.Annotations[subjectAnnotation] != "" {
			continue // a signature or attestation of another entry
		}
		name := d.Annotations[ociNameAnnotation]
		if !strings.ContainsAny(name, ":/") {
			name = "" // many tools put only the tag here
		}
		images = append(images, listed{cmp.Or(d.Annotations[containerdNameAnnotation], name), d})
	}
	return images, nil
}

// content lists what a node of this host needs of the image at d, and checks that it is all there.
func (a *archive) content(d v1.Descriptor, depth int) ([]v1.Descriptor, error) {
	switch {
	case d.MediaType.IsImage():
		return a.manifestContent(d)
	case !d.MediaType.IsIndex():
		return nil, fmt.Errorf("%q is not the media type of an image", d.MediaType)
	case depth == maxIndexDepth:
		return nil, fmt.Errorf("its indexes are nested more than %d deep", maxIndexDepth)
	}
	index, err := decode[v1.IndexManifest](a, "index", d)
	if err != nil {
		return nil, err
	}
	child, err := choosePlatform(index.Manifests)
	if err != nil {
		return nil, err
	}
	rest, err := a.content(child, depth+1)
	return append([]v1.Descriptor{bare(d)}, rest...), err
}

func (a *archive) manifestContent(d v1.Descriptor) ([]v1.Descriptor, error) {
	manifest, err := decode[v1.Manifest](a, "manifest", d)
	if err != nil {
		return nil, err
	}
	if !manifest.Config.MediaType.IsConfig() {
		return nil, fmt.Errorf("it is no container image: its config has the media type %q", manifest.Config.MediaType)
	}
	config, err := a.config(manifest.Config, len(manifest.Layers))
	if err != nil {
		return nil, err
	}
	if p := (v1.Platform{OS: cmp.Or(config.OS, "linux"), Architecture: cmp.Or(config.Architecture, runtime.GOARCH)}); !runsHere(p) {
		return nil, wrongPlatform([]string{p.String()})
	}
	content := []v1.Descriptor{bare(d), bare(manifest.Config)}
	for _, layer := range manifest.Layers {
		if err := a.check("layer", layer); err != nil {
			return nil, err
		}
		content = append(content, bare(layer))
	}
	return content, nil
}

// imageConfig is what we need of a config. The rest is the node's business.
type imageConfig struct {
	OS           string    `json:"os"`
	Architecture string    `json:"architecture"`
	RootFS       v1.RootFS `json:"rootfs"`
}

func (a *archive) config(d v1.Descriptor, layers int) (imageConfig, error) {
	config, err := decode[imageConfig](a, "config", d)
	if err == nil && len(config.RootFS.DiffIDs) != layers {
		err = fmt.Errorf("its config lists %d layers and its manifest %d", len(config.RootFS.DiffIDs), layers)
	}
	return config, err
}

// choosePlatform picks as containerd does: this host's entry, or else one that names no platform.
func choosePlatform(entries []v1.Descriptor) (v1.Descriptor, error) {
	var others []string
	for _, d := range entries {
		if d.Platform != nil && runsHere(*d.Platform) {
			return d, nil
		} else if d.Platform != nil {
			others = append(others, d.Platform.String())
		}
	}
	if i := slices.IndexFunc(entries, func(d v1.Descriptor) bool { return d.Platform == nil }); i >= 0 {
		return entries[i], nil
	}
	return v1.Descriptor{}, wrongPlatform(others)
}

func runsHere(p v1.Platform) bool {
	baseline := slices.Contains([]string{"", "v1", "v8"}, p.Variant)
	return p.OS == "linux" && p.Architecture == runtime.GOARCH && baseline
}

func wrongPlatform(has []string) error {
	return fmt.Errorf("it is for %s, and the nodes here are linux/%s", cmp.Or(strings.Join(has, ", "), "no platform"), runtime.GOARCH)
}
