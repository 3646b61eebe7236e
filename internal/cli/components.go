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

const cacheNeedsRoot = "root owns the component cache"

func (a *app) componentsCommand() *cobra.Command {
	return group("components", "Manage the cache of upstream programs",
		a.componentsInstallCommand(), a.componentsListCommand(), a.componentsBundleCommand())
}

func (a *app) componentsInstallCommand() *cobra.Command {
	var (
		chosen selection
		bundle string
	)
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Fill the cache with all that an offline run needs",
		Example: "  slipway components install --kubernetes " + pinned.DefaultMinor + "\n  slipway components install --from components.tar.zst",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			wanted, err := chosen.components()
			switch {
			case err != nil:
				return err
			case !cmd.Flags().Changed("from"):
				return a.installComponents(cmd.Context(), wanted)
			case len(chosen.versions)+len(chosen.extras) == 0:
				wanted = nil
			}
			return a.installBundle(cmd.Context(), bundle, wanted)
		},
	}
	cmd.Flags().StringVar(&bundle, "from", "", "take them from a bundle in this `FILE`, and fetch nothing; without --kubernetes or --with, all that it holds")
	return chosen.flags(cmd)
}

// selection is the flags that choose components.
type selection struct{ versions, extras []string }

func (s *selection) flags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringSliceVar(&s.extras, "with", nil, "add a component that takes minutes to build: "+pinned.Karpenter)
	cmd.Flags().StringSliceVar(&s.versions, "kubernetes", nil, "a Kubernetes version such as 1.33; may be repeated (default: "+pinned.DefaultMinor+" and older)")
	return cmd
}

func (s *selection) components() ([]pinned.Component, error) {
	var minors []pinned.Kubernetes
	for _, version := range s.versions {
		k, err := parseMinor(version)
		if err != nil {
			return nil, err
		}
		minors = append(minors, k)
	}
	if len(minors) == 0 {
		minors = pinned.UpToDefault()
	}
	extras := component.Extras()
	for _, name := range s.extras {
		if !slices.ContainsFunc(extras, func(c pinned.Component) bool { return c.Name == name }) {
			return nil, usagef("--with is %q; it must be %s", name, pinned.Karpenter)
		}
	}
	extras = slices.DeleteFunc(extras, func(c pinned.Component) bool { return !slices.Contains(s.extras, c.Name) })
	return append(component.All(minors...), extras...), nil
}

func (a *app) componentsListCommand() *cobra.Command {
	type listed struct {
		Name      string `json:"name"`
		Version   string `json:"version"`
		Installed bool   `json:"installed"`
	}
	var asJSON bool
	return jsonFlag(&cobra.Command{
		Use:     "list",
		Short:   "List the components, and whether the cache has them",
		Example: "  slipway components list",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			cache, err := a.openCache(true, nil)
			if err != nil {
				return err
			}
			var all []listed
			rows := [][]string{{"NAME", "VERSION", "INSTALLED"}}
			for _, c := range append(component.All(), component.Extras()...) {
				all = append(all, listed{c.Name, c.Version, cache.Has(c)})
				rows = append(rows, []string{c.Name, c.Version, either(cache.Has(c), "yes", "no")})
			}
			if asJSON {
				return a.printJSON(all)
			}
			return a.printTable(rows)
		},
	}, &asJSON)
}

func (a *app) installComponents(ctx context.Context, wanted []pinned.Component) error {
	progress := a.newProgress(a.stdout)
	cache, err := a.openCache(false, showInstalls(progress))
	if err != nil {
		return err
	}
	finish := func() error { return a.printf("All %d components are in %s.\n", len(wanted), a.cacheDir) }
	if len(missing(cache, wanted)) == 0 {
		return finish()
	}
	return a.asRoot(ctx, cacheNeedsRoot, func() error {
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
