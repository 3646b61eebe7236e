package component

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// Source is one way to obtain a component.
type Source string

// The sources, in their default order.
const (
	Conda   Source = "conda"   // conda-forge, through a conda client on the invoker's PATH
	Release Source = "release" // the makers' download, checked against their checksum
	Build   Source = "build"   // Go modules, pinned by an embedded go.mod and go.sum
)

func allSources() []Source { return []Source{Conda, Release, Build} }

func (s Source) check() error {
	if !slices.Contains(allSources(), s) {
		return fmt.Errorf("%q is not a source; choose among conda, release and build", string(s))
	}
	return nil
}

// ParseSources reads a list such as "conda,build".
func ParseSources(list string) ([]Source, error) {
	var sources []Source
	for name := range strings.SplitSeq(list, ",") {
		s := Source(strings.TrimSpace(name))
		if err := s.check(); err != nil {
			return nil, err
		}
		if !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	return sources, nil
}

// attempt is one source's try at one component.
type attempt struct {
	*Cache
	staging
	comp   pinned.Component
	origin origin
	source Source
}

func (a attempt) report(e Event) {
	e.Component, e.Source = a.comp, a.source
	a.progress(e)
}

// unavailableError says why a source was not even tried, which is no news worth an event.
type unavailableError string

func (e unavailableError) Error() string { return string(e) }

// obtain fills s.out from the first source that delivers.
func (c *Cache) obtain(ctx context.Context, comp pinned.Component, o origin, s staging) (Source, error) {
	var failures []error
	for _, source := range c.sources {
		a := attempt{Cache: c, staging: s, comp: comp, origin: o, source: source}
		err := a.run(ctx)
		if err == nil {
			return source, nil
		}
		if ctx.Err() != nil {
			return "", fmt.Errorf("installing %s: %w", comp, context.Cause(ctx))
		}
		if !errors.As(err, new(unavailableError)) {
			a.report(Event{Phase: Failed, Err: err})
		}
		failures = append(failures, fmt.Errorf("  %s: %w", source, err))
	}
	return "", fmt.Errorf("no source could provide %s:\n%w", comp, errors.Join(failures...))
}

func (a attempt) run(ctx context.Context) error {
	for _, dir := range []string{a.out, a.scratch} {
		if err := errors.Join(os.RemoveAll(dir), mkdirAll(dir)); err != nil {
			return err
		}
	}
	switch a.source {
	case Conda:
		return a.fromConda(ctx)
	case Release:
		return a.fromRelease(ctx)
	default:
		return a.fromModules(ctx)
	}
}
