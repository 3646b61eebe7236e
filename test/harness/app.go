package harness

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

const (
	// AppImage holds test/testapp alone. With no arguments it serves its pod's name on port 8080.
	AppImage = "example.test/testapp:v1"
	// AppPath is where the program is in the image.
	AppPath = "/testapp"
)

// AppArchive writes testapp as a `docker save` archive of an image with this name, and returns its path.
func (s *Server) AppArchive(reference string) string {
	s.t.Helper()
	return s.Archive(reference, Program(s.t, "testapp"), "serve", ":8080")
}

// Archive is AppArchive for any static program, with these arguments as its default.
func (s *Server) Archive(reference, program string, args ...string) string {
	s.t.Helper()
	tag, err := name.NewTag(reference)
	Check(s.t, err)
	image, err := appImage(program, args)
	Check(s.t, err)
	dir, err := os.MkdirTemp(s.Dir, "image-")
	Check(s.t, err)
	path := filepath.Join(dir, "testapp.tar")
	Check(s.t, tarball.WriteToFile(path, tag, image))
	return path
}

// LoadApp loads AppImage, and returns its digest.
func (s *Server) LoadApp() string {
	s.t.Helper()
	output := s.Slipway("image", "load", s.AppArchive(AppImage))
	digest, ok := strings.CutPrefix(output, "Loaded "+AppImage+" ")
	if !ok {
		s.t.Fatalf("`slipway image load` did not name %s:\n%s", AppImage, output)
	}
	return strings.Trim(digest, "()")
}

func appImage(program string, args []string) (v1.Image, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	if err := archive.WriteHeader(&tar.Header{Name: AppPath[1:], Mode: 0o755, Size: int64(len(binary))}); err != nil {
		return nil, err
	}
	if _, err := archive.Write(binary); err != nil || archive.Close() != nil {
		return nil, errors.Join(errors.New("writing the layer"), err)
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		Architecture: runtime.GOARCH, OS: "linux", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{AppPath}, Cmd: args},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
}

const appDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: %[1]s}}}
      containers:
      - {name: app, image: %[3]q, imagePullPolicy: Never}
`

const appService = `---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec:
  selector: {app: %[1]s}
  ports: [{port: 80, targetPort: 8080}]
`

// AppDeployment is a Deployment of AppImage, spread over the nodes and labelled app=NAME.
func AppDeployment(name string, replicas int) string {
	return fmt.Sprintf(appDeployment, name, replicas, AppImage)
}

// AppManifest is AppDeployment with a Service of the same name on port 80.
func AppManifest(name string, replicas int) string {
	return AppDeployment(name, replicas) + fmt.Sprintf(appService, name)
}
