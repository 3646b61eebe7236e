package ecr

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/ecr/lifecycle"
)

type mutability string

const (
	mutable                mutability = "MUTABLE"
	immutable              mutability = "IMMUTABLE"
	mutableWithExclusion   mutability = "MUTABLE_WITH_EXCLUSION"
	immutableWithExclusion mutability = "IMMUTABLE_WITH_EXCLUSION"

	wildcardFilter = "WILDCARD"
	maxExclusions  = 5
)

var exclusionSyntax = lazy.Regexp(`^[0-9a-zA-Z._*-]{1,128}$`)

// tagRule says which of a repository's tags may move to another image.
type tagRule struct {
	Mutability mutability `db:"mutability"`
	Exclusions []string   `db:"exclusions"`
}

func (r tagRule) mayMove(tag string) bool {
	excluded := slices.ContainsFunc(r.Exclusions, func(pattern string) bool { return lifecycle.Matches(pattern, tag) })
	return (r.Mutability == mutable || r.Mutability == mutableWithExclusion) != excluded
}

type exclusionFilter struct {
	FilterType string `wire:",required"`
	Filter     string `wire:",required"`
}

// mutabilityView is a tagRule on the wire.
type mutabilityView struct {
	ImageTagMutability                 mutability
	ImageTagMutabilityExclusionFilters []exclusionFilter
}

func (r tagRule) view() mutabilityView {
	v := mutabilityView{ImageTagMutability: r.Mutability}
	for _, pattern := range r.Exclusions {
		v.ImageTagMutabilityExclusionFilters = append(v.ImageTagMutabilityExclusionFilters, exclusionFilter{wildcardFilter, pattern})
	}
	return v
}

func (v mutabilityView) rule() (tagRule, error) {
	const member = "imageTagMutabilityExclusionFilters"
	r := tagRule{Mutability: cmp.Or(v.ImageTagMutability, mutable)}
	for _, f := range v.ImageTagMutabilityExclusionFilters {
		if f.FilterType != wildcardFilter || !exclusionSyntax.MatchString(f.Filter) {
			return r, invalid(member, "each must be of type WILDCARD and satisfy the regular expression "+exclusionSyntax.String())
		}
		r.Exclusions = append(r.Exclusions, f.Filter)
	}
	switch n := len(r.Exclusions); r.Mutability {
	case mutable, immutable:
		if n > 0 {
			return r, invalid(member, "cannot be set with "+string(r.Mutability))
		}
	case mutableWithExclusion, immutableWithExclusion:
		if n < 1 || n > maxExclusions {
			return r, invalid(member, "must have 1 to 5 members with "+string(r.Mutability))
		}
	default:
		return r, invalid("imageTagMutability", "must be MUTABLE, IMMUTABLE, MUTABLE_WITH_EXCLUSION or IMMUTABLE_WITH_EXCLUSION")
	}
	return r, nil
}

type mutabilityExchange struct {
	repositoryRef
	mutabilityView
}

func (s *Service) putImageTagMutability(c *api.Call, in mutabilityExchange) (out mutabilityExchange, err error) {
	r, err := s.open(c, "PutImageTagMutability", in.repositoryRef)
	if err != nil {
		return out, err
	}
	if in.ImageTagMutability == "" {
		return out, invalid("imageTagMutability", "must not be empty")
	}
	if r.tagRule, err = in.rule(); err != nil {
		return out, err
	}
	return mutabilityExchange{r.ref(), r.view()}, repositories.Update(c.Tx, r)
}
