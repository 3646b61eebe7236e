// Package lifecycle reads ECR's lifecycle policies and decides which images they expire. It does no I/O.
package lifecycle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxLength    = 30720
	maxRules     = 50
	maxWildcards = 4
)

const (
	tagged   = "tagged"
	untagged = "untagged"
	anyImage = "any"

	byCount = "imageCountMoreThan"
	byAge   = "sinceImagePushed"
)

// ErrArchive is the refusal of a rule that needs ECR's archive storage class.
var ErrArchive = errors.New("the archive storage class (the transition action, sinceImagePulled and sinceImageTransitioned)")

// Policy is a valid policy.
type Policy struct {
	Text  string // without white space, as ECR returns it
	rules []rule // by priority
}

type rule struct {
	Priority    int       `json:"rulePriority"`
	Description string    `json:"description"`
	Selection   selection `json:"selection"`
	Action      struct {
		Type               string `json:"type"`
		TargetStorageClass string `json:"targetStorageClass"`
	} `json:"action"`
}

type selection struct {
	TagStatus    string   `json:"tagStatus"`
	Prefixes     []string `json:"tagPrefixList"`
	Patterns     []string `json:"tagPatternList"`
	StorageClass string   `json:"storageClass"`
	CountType    string   `json:"countType"`
	CountUnit    string   `json:"countUnit"`
	CountNumber  int      `json:"countNumber"`
}

// Parse reads a policy. Its error is the user's mistake.
func Parse(text string) (Policy, error) {
	if len(text) > maxLength {
		return Policy{}, fmt.Errorf("it is longer than %d characters", maxLength)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(strings.TrimPrefix(text, "\uFEFF"))); err != nil {
		return Policy{}, fmt.Errorf("it is not JSON: %w", err)
	}
	p := Policy{Text: compact.String()}
	var document struct {
		Rules []rule `json:"rules"`
	}
	decoder := json.NewDecoder(&compact)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&document); err != nil {
		return Policy{}, describe(err)
	}
	p.rules = document.Rules
	slices.SortStableFunc(p.rules, func(a, b rule) int { return cmp.Compare(a.Priority, b.Priority) })
	return p, p.check()
}

// describe keeps Go's type names out of a message.
func describe(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be this %s", cmp.Or(wrong.Field, "the policy"), wrong.Value)
	}
	return errors.New(strings.TrimPrefix(err.Error(), "json: "))
}

func (p Policy) check() error {
	if len(p.rules) == 0 || len(p.rules) > maxRules {
		return fmt.Errorf("it must have 1 to %d rules", maxRules)
	}
	for i, r := range p.rules {
		if err := cmp.Or(r.check(), r.checkAfter(p.rules[:i])); err != nil {
			return fmt.Errorf("rule %d: %w", r.Priority, err)
		}
	}
	return nil
}

func (r rule) check() error {
	switch s := r.Selection; {
	case r.Priority < 1:
		return errors.New("rulePriority must be 1 or more")
	case r.Action.Type == "transition", r.Action.TargetStorageClass != "", s.StorageClass == "archive",
		s.CountType == "sinceImagePulled", s.CountType == "sinceImageTransitioned":
		return ErrArchive
	case r.Action.Type != "expire":
		return errors.New("the action's type must be expire")
	case s.StorageClass != "" && s.StorageClass != "standard":
		return errors.New("storageClass must be standard")
	default:
		return cmp.Or(s.checkTags(), s.checkCount())
	}
}

func (s selection) checkTags() error {
	switch {
	case s.TagStatus != tagged && s.TagStatus != untagged && s.TagStatus != anyImage:
		return errors.New("tagStatus must be tagged, untagged or any")
	case s.TagStatus == tagged && (len(s.Prefixes) == 0) == (len(s.Patterns) == 0):
		return errors.New("tagStatus tagged needs either tagPrefixList or tagPatternList")
	case s.TagStatus != tagged && len(s.Prefixes)+len(s.Patterns) > 0:
		return errors.New("tagPrefixList and tagPatternList need tagStatus tagged")
	case slices.Contains(s.Prefixes, "") || slices.Contains(s.Patterns, ""):
		return errors.New("a tag prefix or pattern cannot be empty")
	case slices.ContainsFunc(s.Patterns, func(p string) bool { return strings.Count(p, "*") > maxWildcards }):
		return fmt.Errorf("a tag pattern can have at most %d wildcards", maxWildcards)
	}
	return nil
}

func (s selection) checkCount() error {
	switch {
	case s.CountType != byCount && s.CountType != byAge:
		return errors.New("countType must be " + byCount + " or " + byAge)
	case s.CountType == byAge && s.CountUnit != "days":
		return errors.New(byAge + " needs the countUnit days")
	case s.CountType == byCount && s.CountUnit != "":
		return errors.New(byCount + " takes no countUnit")
	case s.CountNumber < 1:
		return errors.New("countNumber must be 1 or more")
	}
	return nil
}

func (r rule) checkAfter(earlier []rule) error {
	sameSet := func(a, b []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	}
	for _, e := range earlier {
		switch a, b := e.Selection, r.Selection; {
		case e.Priority == r.Priority:
			return errors.New("another rule has the same rulePriority")
		case a.TagStatus == anyImage:
			return errors.New("the rule with tagStatus any must have the highest rulePriority")
		case a.TagStatus == b.TagStatus && sameSet(a.Prefixes, b.Prefixes) && sameSet(a.Patterns, b.Patterns):
			return fmt.Errorf("rule %d selects the same images", e.Priority)
		}
	}
	return nil
}
