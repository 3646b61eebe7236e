package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/slipway-k8s/slipway/internal/host/image/pullcache"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

// source is somewhere that images come from.
type source interface {
	// find returns the manifest with a tag, or the manifest or blob with a digest, in a repository
	// such as docker.io/library/nginx. With errUnknown it leaves the request to the next source.
	find(ctx context.Context, repository, tagOrDigest string) (object, error)
}

var errUnknown = errors.New("unknown to this source")

// object is a manifest or a blob. Its bytes are in the file at path, or else in Data.
type object struct {
	v1.Descriptor
	path string
}

func (o object) isManifest() bool { return o.MediaType.IsImage() || o.MediaType.IsIndex() }

// Handler serves the pull half of the OCI distribution API under /v2/. A request names
// the registry that it means in the parameter ns, as containerd does towards a mirror.
func (s *Store) Handler(remote Remote) http.Handler {
	return registry{sources: []source{s.system, s.library, standIns{s.system}}, cache: s.cache, remote: remote}
}

// registry asks its sources in order, so a loaded image hides any other of its name.
type registry struct {
	sources []source
	cache   *pullcache.Cache
	remote  Remote
}

var pullPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)

func (reg registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	namespace := r.URL.Query().Get("ns")
	if namespace == "" {
		reg.serveECR(w, r)
		return
	}
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		refuse(w, http.StatusMethodNotAllowed, "UNSUPPORTED", "this registry is read-only; add an image with `slipway image load`")
		return
	}
	if r.URL.Path == "/v2/" {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}\n")
		return
	}
	m := pullPath.FindStringSubmatch(r.URL.Path)
	if m == nil {
		refuse(w, http.StatusNotFound, "UNSUPPORTED", "this registry serves manifests and blobs only")
		return
	}
	name, err := reference.ParseNormalizedNamed(namespace + "/" + m[1])
	if err != nil || !reference.IsNameOnly(name) {
		refuse(w, http.StatusBadRequest, "NAME_INVALID", fmt.Sprintf("%q is not the name of a repository", m[1]))
		return
	}
	reg.serve(w, r, pull{name: name, manifest: m[2] == "manifests", ref: m[3]})
}

// pull is a request for one object.
type pull struct {
	name     reference.Named // of the repository
	manifest bool            // or else a blob
	ref      string          // a tag or a digest
}

func (reg registry) serve(w http.ResponseWriter, r *http.Request, p pull) {
	o, err := reg.find(r.Context(), p)
	if err == nil {
		err = send(w, r, o)
	}
	switch {
	case err == nil:
	case !errors.Is(err, errUnknown):
		deny(w, err)
	case isSystem(p.name.Name()):
		refuseUnknown(w, p)
	case reg.remote.IsECR(reference.Domain(p.name)):
		reg.serveECR(w, r)
	default:
		reg.servePublic(w, r, p)
	}
}

func (reg registry) find(ctx context.Context, p pull) (object, error) {
	for _, s := range reg.sources {
		o, err := s.find(ctx, p.name.Name(), p.ref)
		if err == nil && o.isManifest() != p.manifest {
			continue
		}
		if !errors.Is(err, errUnknown) {
			return o, err
		}
	}
	return object{}, errUnknown
}

// deny uses the one status whose message containerd shows to a pod's owner.
func deny(w http.ResponseWriter, err error) { refuse(w, http.StatusForbidden, "DENIED", err.Error()) }

// send returns an error only if it has written nothing.
func send(w http.ResponseWriter, r *http.Request, o object) error {
	var content io.ReadSeeker = bytes.NewReader(o.Data)
	if o.path != "" {
		f, err := os.Open(o.path)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // read only
		content = f
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if o.isManifest() {
		w.Header().Set("Content-Type", string(o.MediaType))
	}
	w.Header().Set("Docker-Content-Digest", o.Digest.String())
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

func refuseUnknown(w http.ResponseWriter, p pull) {
	image := p.name.Name() + ":" + p.ref
	if isDigest(p.ref) {
		image = p.name.Name() + "@" + p.ref
	}
	code, message := "BLOB_UNKNOWN", image+" is neither loaded nor in its registry"
	if p.manifest {
		code = "MANIFEST_UNKNOWN"
	}
	if isSystem(p.name.Name()) {
		message = image + " is not one of this Slipway's system images"
	}
	refuse(w, http.StatusNotFound, code, message)
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	type problem struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct { // a client that left needs no answer
		Errors []problem `json:"errors"`
	}{[]problem{{code, message}}})
}

func isDigest(tagOrDigest string) bool { return strings.Contains(tagOrDigest, ":") }

func isSystem(repository string) bool { return strings.HasPrefix(repository, pinned.Registry+"/") }
