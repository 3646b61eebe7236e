//go:build slow

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/test/harness"
)

// withSlipwayOnPath is how a user's own programs find it.
func withSlipwayOnPath(t *testing.T, cmd *harness.Cmd) *harness.Cmd {
	t.Helper()
	return cmd.WithEnv("PATH=" + filepath.Dir(harness.Program(t, "slipway")) + ":" + filepath.Dir(harness.Program(t, "kubectl")) + ":" + os.Getenv("PATH"))
}

// goCommand builds from the module cache alone, as the tests have no network.
func goCommand(t *testing.T, s *harness.Server, dir string, args ...string) *harness.Cmd {
	t.Helper()
	cmd := withGo(t, s.Command(filepath.Join(findToolchain(t).root, "bin", "go"), args...))
	cmd.Dir = dir
	return cmd
}

func withGo(t *testing.T, cmd *harness.Cmd) *harness.Cmd {
	t.Helper()
	tools := findToolchain(t)
	return cmd.WithEnv("GOMODCACHE="+tools.modules, "GOCACHE="+tools.cache, "GOPROXY=off", "GOSUMDB=off", "CGO_ENABLED=0",
		"GOFLAGS=-buildvcs=false "+os.Getenv("GOFLAGS"))
}

func TestAnotherModuleGetsAClusterForEachTest(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	module, repository := filepath.Join(s.Dir, "consumer"), harness.Repository(t)
	harness.Check(t, os.CopyFS(module, os.DirFS("testdata/consumer")))
	sums, err := os.ReadFile(filepath.Join(repository, "go.sum"))
	harness.Check(t, err)
	harness.Check(t, os.WriteFile(filepath.Join(module, "go.sum"), sums, 0o600))
	harness.Check(t, os.WriteFile(filepath.Join(module, "go.mod"), fmt.Appendf(nil,
		"module example.test/consumer\n\ngo 1.26\n\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", "github.com/slipway-k8s/slipway", repository), 0o600))
	goCommand(t, s, module, "test", "-c", "-mod=mod", "-vet=off", "-o", "consumer.test").Must()
	for dependency := range strings.Lines(goCommand(t, s, module, "list", "-deps", "-test").Must()) {
		if strings.Contains(dependency, "slipway/internal") {
			t.Errorf("a user's tests compile %s", dependency)
		}
	}
	tests := func(pattern string) *harness.Cmd {
		return s.Command(filepath.Join(module, "consumer.test"), "-test.v", "-test.parallel=2", "-test.run="+pattern)
	}

	requireContains(t, "the failure without slipway", tests("TestOwn").WithEnv("PATH=/nowhere").MustFail().Stdout, "put it on PATH")
	requireContains(t, "the failure without a server", withSlipwayOnPath(t, tests("TestOwn")).MustFail().Stdout, "`slipway start`")

	s.Slipway("start")
	output := withSlipwayOnPath(t, tests("TestOwn")).WithEnv("AWS_PROFILE=work", "AWS_REGION=eu-west-1").Must()
	requireContains(t, "the tests' output", output, "--- PASS: TestOwnClusterWithANode", "--- PASS: TestOwnClusterWithoutNodes")
	t.Log(output)
	harness.Check(t, harness.Equal(len(accountsOf(t, s)), 1))

	harness.Check(t, harness.Equal(withSlipwayOnPath(t, tests("TestDying")).Try().Code, 7))
	requireOnlyTheFirstAccount(t, s)
}

func TestPytestExample(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	pytest := s.Command("pytest", "-p", "no:cacheprovider", filepath.Join(harness.Repository(t), "examples", "pytest"))
	requireContains(t, "pytest's output", withSlipwayOnPath(t, pytest).WithEnv("PYTHONDONTWRITEBYTECODE=1", "AWS_PROFILE=work").Must(), " 2 passed")
	requireOnlyTheFirstAccount(t, s)
}

func TestFishTakesTheVariablesAndTheCompletions(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	// The path of the CA bundle holds all that fish would act on.
	home := filepath.Join(s.Home, `it's \ (a) $HOME; "b"`)
	harness.Check(t, os.Mkdir(home, 0o700))
	s.Serve()
	s.Command("slipway", "start").WithEnv("HOME=" + home).Must()
	const script = `slipway env --shell fish | source; or exit
set -q AWS_PROFILE; and exit 1
printenv AWS_CA_BUNDLE
command -s kubectl
slipway completion fish | source
complete -C 'slipway quota set ec2.vp'`
	fish := s.Command("/usr/bin/env", "fish", "-c", script).
		WithEnv("HOME="+home, "AWS_PROFILE=work", "PATH="+filepath.Dir(harness.Program(t, "slipway"))+":/usr/bin:/bin")
	requireContains(t, "what fish says", fish.Must(), home+"/.config/slipway/", "/kubectl\n", "\nec2.vpcs")
}
