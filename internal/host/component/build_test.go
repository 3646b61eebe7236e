package component

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// buildFixture builds CoreDNS, with the real go, from a recipe that has only this main package.
func buildFixture(t *testing.T, main string) *fixture {
	f := newFixture(t, Build)
	f.invoker = self()
	f.recipes = fstest.MapFS{
		"recipes/coredns-1.2.3.mod": {Data: []byte("module slipway.build/coredns\ngo 1.24\n")},
		"recipes/coredns-1.2.3.sum": {},
		"recipes/coredns.go.txt":    {Data: []byte(main)},
	}
	return f
}

var toyCoreDNS = pinned.Component{Name: pinned.CoreDNS, Version: "1.2.3"}

func TestBuildInstallsAProgramThatRuns(t *testing.T) {
	f := buildFixture(t, `package main; func main() { print("built") }`)
	_, err := f.Ensure(t.Context(), toyCoreDNS)
	check.OK(t, err)
	if out, err := exec.Command(f.Program(toyCoreDNS, "coredns")).CombinedOutput(); err != nil || string(out) != "built" {
		t.Errorf("the program printed %q and ended with %v", out, err)
	}
	if !slices.Equal(f.phases(), []Phase{Started, Compiling, Installed}) {
		t.Errorf("got the events %v", f.events)
	}
}

func TestFailedBuildQuotesTheCompiler(t *testing.T) {
	f := buildFixture(t, `package main; func main() { missing() }`)
	_, err := f.Ensure(t.Context(), toyCoreDNS)
	check.ErrorSays(t, err, "undefined: missing")
	f.wantNothingInstalled()
}

func TestRuncBuildNamesWhatItLacks(t *testing.T) {
	f := newFixture(t, Build)
	check.OK(t, os.WriteFile(filepath.Join(f.tools, "go"), nil, 0o755))
	_, err := f.Ensure(t.Context(), pinned.RuncRelease)
	check.ErrorSays(t, err, "libseccomp-dev")
}

func TestEveryComponentHasARecipeForItsVersion(t *testing.T) {
	used := map[string]bool{}
	for _, c := range append(All(), Extras()...) {
		o, err := lookup(c)
		check.OK(t, err)
		if len(o.recipe.packages) != len(o.programs) {
			t.Errorf("%s builds %v for %v", c, o.recipe.packages, o.programs)
		}
		for name, embedded := range o.recipe.files() {
			used[embedded] = true
			content, err := recipes.ReadFile("recipes/" + embedded)
			check.OK(t, err)
			if name != "main.go" && !strings.Contains(string(content), " v"+c.Version) {
				t.Errorf("%s does not pin %s", embedded, c)
			}
		}
	}
	embedded, err := recipes.ReadDir("recipes")
	check.OK(t, err)
	for _, file := range embedded {
		if !used[file.Name()] {
			t.Errorf("no component uses %s", file.Name())
		}
	}
}

func TestComponentsHoldTheirImagesPrograms(t *testing.T) {
	for _, image := range pinned.Images() {
		for _, p := range image.Programs {
			if o, _ := lookup(image.Component); !slices.Contains(o.programs, p) || !slices.Contains(append(All(), Extras()...), image.Component) {
				t.Errorf("nothing installs %s for %s", p, image.Reference())
			}
		}
	}
}

func TestUpNeedsLessThanAnOfflineRun(t *testing.T) {
	k, other := pinned.Default(), pinned.Minors()[0]
	want := append(For(k), pinned.MetricsServerRelease, pinned.CoreDNSLatestRelease, pinned.CloudProviderRelease)
	if got := All(k); !slices.Equal(got, want) || slices.Contains(got, other.Node()) || !slices.Contains(For(k), k.Client()) {
		t.Errorf("All(%s) = %v; want %v", k.Minor, got, want)
	}
}

func TestCondaIsAskedOnlyForTheKubernetesThatItHas(t *testing.T) {
	for _, k := range pinned.Minors() {
		o, err := lookup(k.Server())
		check.OK(t, err)
		// A plain `components install` must not start a build of Kubernetes.
		if asked, plain := o.conda != nil, slices.Contains(pinned.UpToDefault(), k); asked != plain {
			t.Errorf("%s: conda is asked: %t, and it is installed without being named: %t", k.Minor, asked, plain)
		}
	}
}

func TestInstallCommandNamesAVersionThatIsNotInstalledUnasked(t *testing.T) {
	k, _ := pinned.Minor("1.36")
	for c, want := range map[pinned.Component]string{
		k.Node():                    "slipway components install --kubernetes 1.36",
		pinned.Default().Node():     "slipway components install",
		pinned.CoreDNSLatestRelease: "slipway components install",
	} {
		if got := installCommand(c); got != want {
			t.Errorf("for %s: got %q, want %q", c, got, want)
		}
	}
}
