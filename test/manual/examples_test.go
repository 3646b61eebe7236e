//go:build slow

package manual

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

var (
	startsItsOwn = regexp.MustCompile(`slipway up\b`)
	publicImage  = regexp.MustCompile(`public\.ecr\.aws/nginx/[^\s"]+`)
	exampleDir   = regexp.MustCompile(`examples/[\w-]+`)
)

// A page that does not run `slipway up` itself starts from the cluster that the README's `make up` leaves.
func TestTheExamplesOfEachPageWork(t *testing.T) {
	all := pages(t)
	bash, err := exec.LookPath("bash")
	harness.Check(t, err)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		script := Script(all[path])
		if script == "" {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			s := harness.New(t)
			furnish(t, s)
			if !startsItsOwn.MatchString(script) {
				s.Up("dev")
			} else if exampleDir.MatchString(script) {
				s.Serve() // to hold the example's images
			}
			loadPublicImages(t, s, script)
			t.Log(s.Command(bash, "-c", `PATH=$PWD/bin:$PATH`+"\n"+script).Must())
		})
	}
}

// furnish makes the working directory look like a clone, with the files of the reader's that the pages name.
func furnish(t *testing.T, s *harness.Server) {
	harness.Check(t, os.Symlink(filepath.Dir(harness.Program(t, "slipway")), filepath.Join(s.Dir, "bin")))
	harness.Check(t, os.CopyFS(filepath.Join(s.Dir, "examples"), os.DirFS(filepath.Join(harness.Repository(t), "examples"))))
	harness.Check(t, os.Rename(s.AppArchive("app:v1"), filepath.Join(s.Dir, "app.tar")))
}

// loadPublicImages puts the test application in place of the images that the page's manifests would pull.
func loadPublicImages(t *testing.T, s *harness.Server, script string) {
	for _, dir := range exampleDir.FindAllString(script, -1) {
		manifests, err := filepath.Glob(filepath.Join(s.Dir, dir, "*.yaml"))
		harness.Check(t, err)
		for _, manifest := range manifests {
			text, err := os.ReadFile(manifest)
			harness.Check(t, err)
			for _, image := range publicImage.FindAllString(string(text), -1) {
				s.Slipway("image", "load", s.AppArchive(strings.TrimSpace(image)))
			}
		}
	}
}
