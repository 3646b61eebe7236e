package component

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// condaSpec names conda-forge packages. Their dependencies are skipped: glibc comes
// from the base layer, and the rest is listed here.
type condaSpec struct {
	packages  []string
	libraries []string // sonames that the programs load
}

func (a attempt) fromConda(ctx context.Context) error {
	spec := a.origin.conda
	if spec == nil {
		return unavailableError("conda-forge does not have it")
	}
	client, ok := a.invoker.lookPath("micromamba", "mamba", "conda")
	if !ok {
		return unavailableError("none of micromamba, mamba and conda is on PATH")
	}
	done, err := a.borrow(ctx)
	if err != nil {
		return err
	}
	defer done()
	a.report(Event{Phase: Started})

	// The environment is gone in a moment, so it stays out of the user's list of them.
	conda := tool{a.invoker, client, a.scratch, []string{"CONDA_REGISTER_ENVS=false", "MAMBA_REGISTER_ENVS=false"}}
	args := []string{
		"create", "--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge",
		"--prefix", filepath.Join(a.scratch, "env"),
	}
	if err := conda.run(ctx, ignoreLine, append(args, spec.packages...)...); err != nil {
		return err
	}
	for _, p := range a.origin.programs {
		if err := adopt(a.scratch, "env/bin/"+p, filepath.Join(a.out, pinned.BinDir, p)); err != nil {
			return err
		}
	}
	for _, soname := range spec.libraries {
		if err := a.adoptLibrary(soname); err != nil {
			return err
		}
	}
	return nil
}

// adoptLibrary puts a library where the loader looks once the path that conda
// wrote into the program has led nowhere. The soname itself is a link to the file.
func (a attempt) adoptLibrary(soname string) error {
	lib, _ := fs.Glob(os.DirFS(a.scratch), "env/lib/"+soname+".*")
	if len(lib) != 1 {
		return fmt.Errorf("the packages hold %d versions of %s, not one", len(lib), soname)
	}
	return adopt(a.scratch, lib[0], filepath.Join(a.out, libDir, soname))
}
