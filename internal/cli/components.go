package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/cli/terminal"
	"github.com/slipway-k8s/slipway/internal/host/component"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

func (a *app) componentsCommand() *cobra.Command {
	var versions []string
	install := &cobra.Command{
		Use:   "install",
		Short: "Fill the cache with all that an offline run needs",
		Args:  arguments(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.installComponents(cmd.Context(), versions) },
	}
	install.Flags().StringSliceVar(&versions, "kubernetes", nil, "a Kubernetes version such as 1.33; may be repeated (default: "+pinned.DefaultMinor+" and older)")
	return group("components", "Manage the cache of upstream programs", install)
}

func (a *app) installComponents(ctx context.Context, versions []string) error {
	var minors []pinned.Kubernetes
	for _, version := range versions {
		k, err := parseMinor(version)
		if err != nil {
			return err
		}
		minors = append(minors, k)
	}
	if len(minors) == 0 {
		minors = pinned.UpToDefault()
	}
	progress := terminal.NewProgress(a.stdout)
	cache, err := a.openCache(false, showInstalls(progress))
	if err != nil {
		return err
	}
	wanted := component.All(minors...)
	finish := func() error { return a.printf("All %d components are in %s.\n", len(wanted), a.cacheDir) }
	if len(missing(cache, wanted)) == 0 {
		return finish()
	}
	return a.asRoot(ctx, "root owns the component cache", func() error {
		if err := fetch(ctx, progress, cache, wanted); err != nil {
			return err
		}
		return finish()
	})
}

func missing(cache *component.Cache, wanted []pinned.Component) []pinned.Component {
	return slices.DeleteFunc(slices.Clone(wanted), cache.Has)
}

// fetch is the step that installs what the cache lacks. With nothing to do it shows nothing.
func fetch(ctx context.Context, progress *terminal.Progress, cache *component.Cache, wanted []pinned.Component) error {
	wanted = missing(cache, wanted)
	if len(wanted) == 0 {
		return nil
	}
	return progress.Step(fmt.Sprintf("Installing %s, once for this host", count(len(wanted), "component")), func() error {
		// One failure does not cancel the others: what they finish is kept for the next attempt.
		var installs errgroup.Group
		for _, c := range wanted {
			installs.Go(func() error {
				_, err := cache.Ensure(ctx, c)
				return err
			})
		}
		return installs.Wait()
	})
}

func showInstalls(progress *terminal.Progress) func(component.Event) {
	return func(e component.Event) {
		if e.Phase == component.Installed || e.Phase == component.Failed {
			progress.Note(e.String())
		} else {
			progress.Detail(e.String())
		}
	}
}
