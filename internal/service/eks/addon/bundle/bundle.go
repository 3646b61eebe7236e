// Package bundle reads add-ons from directories of data, checks configuration values against
// their schemas and renders their manifests. It does no other I/O.
package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// The files of a bundle.
const (
	metadataFile = "addon.yaml"
	schemaFile   = "schema.json"
	manifestFile = "manifest.yaml"
)

// Label is on every object of a manifest, with the add-on's name as its value.
const Label = "eks.slipway.internal/addon"

// Bundle is one add-on in all its versions.
type Bundle struct {
	Metadata
	Schema string // the text of the JSON schema

	schema   *jsonschema.Schema
	manifest *manifest
}

// Cluster is what a manifest may know about the cluster that it is for.
type Cluster struct {
	Name, Region string
	Version      string // such as "1.34"
	APIHost      string // the API server's name on the nodes
	DNSAddress   netip.Addr
}

// Input is what a manifest is rendered from.
type Input struct {
	Version   Version
	Namespace string
	Values    string // JSON or YAML, or empty
	Cluster   Cluster
}

// templateData is the dot of a manifest.
type templateData struct {
	Namespace, Version string
	Cluster            Cluster
	Vars, Values       map[string]any
}

// Render checks the values and returns the add-on's objects. An error about the values is a
// *ValuesError or an *UnsupportedError, and one about the manifest is a *FileError.
func (b *Bundle) Render(in Input) ([]*apply.Object, error) {
	values, err := b.checkValues(in.Values)
	if err != nil {
		return nil, err
	}
	return b.render(in, values)
}

func (b *Bundle) render(in Input, values map[string]any) ([]*apply.Object, error) {
	objects, err := b.manifest.render(templateData{in.Namespace, in.Version.Name, in.Cluster, in.Version.Vars, overlay(b.Defaults, values)})
	for _, o := range objects {
		labels := o.GetLabels()
		if labels == nil {
			labels = map[string]string{}
		}
		labels[Label] = b.Name
		o.SetLabels(labels)
	}
	return objects, err
}

// RequiresConfiguration reports whether the schema refuses an empty set of values.
func (b *Bundle) RequiresConfiguration() bool { return b.schema.Validate(map[string]any{}) != nil }

// DefaultVersion returns the version that a cluster of this Kubernetes version gets unless it asks for another.
func (b *Bundle) DefaultVersion(kubernetes string) (Version, bool) {
	fitting := slices.DeleteFunc(slices.Clone(b.Versions), func(v Version) bool { return !v.Fits(kubernetes) })
	if len(fitting) == 0 {
		return Version{}, false
	}
	preferred := func(v Version) bool { return v.Default || slices.Contains(v.DefaultFor, kubernetes) }
	return fitting[max(0, slices.IndexFunc(fitting, preferred))], true
}

var versionPattern = regexp.MustCompile(`^(v\d{1,4}\.\d{1,4})\.\d{1,4}-eksbuild\.\d{1,4}$`)

// FindVersion returns the version of this name, or else the one that stands in for it, under the name asked for.
func (b *Bundle) FindVersion(name string) (Version, bool) {
	i := slices.IndexFunc(b.Versions, func(v Version) bool { return v.Name == name })
	if series := versionPattern.FindStringSubmatch(name); i < 0 && series != nil {
		i = slices.IndexFunc(b.Versions, func(v Version) bool { return slices.Contains(v.StandsInFor, series[1]) })
	}
	if i < 0 {
		return Version{}, false
	}
	v := b.Versions[i]
	v.Name = name
	return v, true
}

// load reads the bundle at the root of files. Its errors are *FileError.
func load(files fs.FS) (*Bundle, error) {
	b := &Bundle{}
	err := readFile(files, metadataFile, b.parse)
	if err == nil {
		err = readFile(files, schemaFile, func(text string) (err error) {
			b.Schema = text
			b.schema, err = compileSchema(text)
			return err
		})
	}
	if err == nil {
		err = readFile(files, manifestFile, func(text string) (err error) {
			b.manifest, err = parseManifest(text)
			return err
		})
	}
	return b, err
}

// tryVersions renders every version with the default values, so that a user is not the first to find a mistake.
func (b *Bundle) tryVersions() error {
	for _, v := range b.Versions {
		for _, kubernetes := range pinned.MinorNames() {
			if !v.Fits(kubernetes) {
				continue
			}
			sample := Cluster{"sample", "us-east-1", kubernetes, "sample.eks.slipway.internal", netip.AddrFrom4([4]byte{10, 100, 0, 10})}
			_, err := b.render(Input{Version: v, Namespace: b.Namespace, Cluster: sample}, nil)
			if failure, ok := errors.AsType[*FileError](err); ok {
				failure.Err = fmt.Errorf("%w (rendering %s)", failure.Err, v.Name)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
