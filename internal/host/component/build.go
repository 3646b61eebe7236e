package component

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// A directory with a go.mod would be another module, which go:embed leaves out.
// So each is NAME.mod and NAME.sum, the names that `go -modfile` uses.
//
//go:embed recipes
var recipes embed.FS

// recipe builds a component's programs from Go modules.
type recipe struct {
	module    string   // the name of its .mod and .sum files
	main      string   // the file that becomes main.go, if the main package is ours
	packages  []string // one for each of the origin's programs, in their order
	tags      string
	variables []string // for the linker's -X
	seccomp   bool     // needs cgo and libseccomp
}

// flags leaves out -trimpath and anything else that changes compiled packages, so that
// recipes share the Go build cache with each other and with the build of Slipway.
func (r recipe) flags() []string {
	ld := "-s -w"
	for _, v := range r.variables {
		ld += " -X " + v
	}
	if r.seccomp {
		ld += " -linkmode external -extldflags -static"
	}
	return []string{"-mod=readonly", "-buildvcs=false", "-tags=" + r.tags, "-ldflags=" + ld}
}

// files maps the names in the module's directory to the embedded ones.
func (r recipe) files() map[string]string {
	files := map[string]string{"go.mod": r.module + ".mod", "go.sum": r.module + ".sum"}
	if r.main != "" {
		files["main.go"] = r.main
	}
	return files
}

var majorVersionSuffix = regexp.MustCompile(`/v\d+$`)

// outputName is what go build calls a main package's program.
func outputName(pkg string) string { return path.Base(majorVersionSuffix.ReplaceAllString(pkg, "")) }

func (a attempt) fromModules(ctx context.Context) error {
	r := a.origin.recipe
	goTool, err := a.goTool(ctx)
	if err != nil {
		return err
	}
	for name, embedded := range r.files() {
		content, err := fs.ReadFile(a.recipes, "recipes/"+embedded)
		if err != nil {
			return unavailableError("this Slipway has no pinned modules for that version")
		}
		if err := writeFile(filepath.Join(a.scratch, name), 0o644, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	done, err := a.borrow(ctx)
	if err != nil {
		return err
	}
	defer done()
	a.report(Event{Phase: Started})
	if err := a.compile(ctx, goTool); err != nil {
		return err
	}
	for i, p := range a.origin.programs {
		if err := adopt(a.scratch, "bin/"+outputName(r.packages[i]), filepath.Join(a.out, pinned.BinDir, p)); err != nil {
			return err
		}
	}
	return nil
}

func (a attempt) goTool(ctx context.Context) (tool, error) {
	program, ok := a.invoker.lookPath("go")
	if !ok {
		return tool{}, unavailableError("go is not on PATH")
	}
	cgo := "0"
	if a.origin.recipe.seccomp {
		if !a.hasSeccomp(ctx) {
			return tool{}, unavailableError("it needs a C compiler, pkg-config and static libseccomp " +
				"(Debian and Ubuntu: gcc libc6-dev pkg-config libseccomp-dev; Fedora: gcc pkgconf glibc-static libseccomp-static)")
		}
		cgo = "1"
	}
	env := []string{"CGO_ENABLED=" + cgo, "GOOS=linux", "GOARCH=" + runtime.GOARCH, "GOWORK=off", "GOTMPDIR=" + a.scratch}
	return tool{a.invoker, program, a.scratch, env}, nil
}

func (a attempt) hasSeccomp(ctx context.Context) bool {
	_, compiler := a.invoker.lookPath("gcc", "clang")
	pkgConfig, ok := a.invoker.lookPath("pkg-config")
	return compiler && ok && tool{a.invoker, pkgConfig, "/", nil}.run(ctx, ignoreLine, "--exists", "libseccomp") == nil
}

// compile first asks which packages the Go build cache lacks, to have a total for its progress.
func (a attempt) compile(ctx context.Context, goTool tool) error {
	r := a.origin.recipe
	var modules int64
	stale := map[string]bool{}
	list := slices.Concat([]string{"list", "-deps", "-f", "{{if .Stale}}stale {{.ImportPath}}{{end}}"}, r.flags(), r.packages)
	err := goTool.run(ctx, func(line string) {
		if pkg, ok := strings.CutPrefix(line, "stale "); ok {
			stale[pkg] = true
		} else if strings.HasPrefix(line, "go: downloading ") {
			modules++
			a.report(Event{Phase: Resolving, Done: modules})
		}
	}, list...)
	if err != nil {
		return fmt.Errorf("fetching the modules: %w", err)
	}
	var compiled int64
	build := slices.Concat([]string{"build", "-v", "-o", "bin/"}, r.flags(), r.packages)
	return goTool.run(ctx, func(line string) {
		if stale[line] {
			compiled++
			a.report(Event{Phase: Compiling, Done: compiled, Total: int64(len(stale))})
		}
	}, build...)
}
