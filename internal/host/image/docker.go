package image

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const dockerManifestFile = "manifest.json"

func (a *archive) dockerContents() ([]listed, error) {
	file, _ := a.file(dockerManifestFile)
	entries, err := decode[tarball.Manifest](a, dockerManifestFile, file)
	if err != nil {
		return nil, err
	}
	var images []listed
	for _, entry := range entries {
		root, err := a.addManifest(entry)
		if err != nil {
			return nil, err
		}
		if len(entry.RepoTags) == 0 {
			images = append(images, listed{root: root})
		}
		for _, name := range entry.RepoTags {
			images = append(images, listed{name, root})
		}
	}
	return images, nil
}

// addManifest writes the manifest that this format leaves out. The same archive always gives the same one.
func (a *archive) addManifest(entry tarball.Descriptor) (v1.Descriptor, error) {
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Layers: []v1.Descriptor{}}
	var ok bool
	if manifest.Config, ok = a.file(entry.Config); !ok {
		return v1.Descriptor{}, fmt.Errorf("the config %q is missing", entry.Config)
	}
	manifest.Config.MediaType = types.OCIConfigJSON
	config, err := a.config(manifest.Config, len(entry.Layers))
	if err != nil {
		return v1.Descriptor{}, err
	}
	for i, name := range entry.Layers {
		layer, err := a.dockerLayer(name, config.RootFS.DiffIDs[i])
		if err != nil {
			return v1.Descriptor{}, err
		}
		manifest.Layers = append(manifest.Layers, layer)
	}
	o, err := jsonObject(manifest.MediaType, manifest)
	if err != nil {
		return v1.Descriptor{}, err
	}
	_, err = a.store(bytes.NewReader(o.Data))
	return bare(o.Descriptor), err
}

// dockerLayer checks a layer against the only digest that this format has for it: that of its plain tar.
func (a *archive) dockerLayer(name string, diffID v1.Hash) (v1.Descriptor, error) {
	layer, ok := a.file(name)
	if !ok {
		return layer, fmt.Errorf("the layer %q is missing", name)
	}
	if layer.Digest == diffID {
		layer.MediaType = types.OCIUncompressedLayer
		return layer, nil
	}
	f, err := os.Open(a.blobPath(layer.Digest))
	if err != nil {
		return layer, err
	}
	defer f.Close() //nolint:errcheck // read only

	compressed := bufio.NewReader(f)
	if start, _ := compressed.Peek(len(zstdMagic)); bytes.Equal(start, zstdMagic) {
		return layer, fmt.Errorf("the layer %q is compressed with zstd, which only an OCI layout may do", name)
	}
	var got v1.Hash
	plain, err := gzip.NewReader(compressed)
	if err == nil {
		got, _, err = v1.SHA256(plain)
	}
	if err != nil || got != diffID {
		return layer, fmt.Errorf("it is damaged: the layer %q does not match its digest", name)
	}
	layer.MediaType = types.OCILayer
	return layer, nil
}
