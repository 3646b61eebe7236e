// Package param checks the parameters of IAM and STS, and refuses them in those services' words.
package param

import (
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// NamePattern is what the names of users, roles, policies and sessions are made of.
const NamePattern = `[\w+=,.@-]+`

// Text is a rule for a string parameter.
type Text struct {
	least, most int
	pattern     string
	matcher     *regexp.Regexp
}

// NewText makes a rule from a range of lengths, in characters, and a pattern for the whole value.
// An empty pattern allows anything.
func NewText(least, most int, pattern string) Text {
	t := Text{least: least, most: most, pattern: pattern}
	if pattern != "" {
		t.matcher = regexp.MustCompile(`^(?:` + pattern + `)$`)
	}
	return t
}

// ARN is the rule for any ARN.
var ARN = NewText(20, 2048, `[^\x00-\x08]+`)

// Check refuses a value that breaks the rule.
func (t Text) Check(member, value string) error {
	if constraint := t.broken(value); constraint != "" {
		return Violation(member, value, constraint)
	}
	return nil
}

// CheckIfSet is Check for an optional parameter.
func (t Text) CheckIfSet(member, value string) error {
	if value == "" {
		return nil
	}
	return t.Check(member, value)
}

// CheckUnquoted is Check for a value that an error must not repeat, such as a token.
func (t Text) CheckUnquoted(member, value string) error {
	if constraint := t.broken(value); constraint != "" {
		return violation("Value", member, constraint)
	}
	return nil
}

func (t Text) broken(value string) (constraint string) {
	switch n := utf8.RuneCountInString(value); {
	case n < t.least:
		return fmt.Sprintf("have length greater than or equal to %d", t.least)
	case n > t.most:
		return fmt.Sprintf("have length less than or equal to %d", t.most)
	case t.matcher != nil && !t.matcher.MatchString(value):
		return "satisfy regular expression pattern: " + t.pattern
	}
	return ""
}

// Range refuses a number outside least to most.
func Range(member string, value, least, most int) error {
	switch {
	case value < least:
		return Violation(member, fmt.Sprint(value), fmt.Sprintf("have value greater than or equal to %d", least))
	case value > most:
		return Violation(member, fmt.Sprint(value), fmt.Sprintf("have value less than or equal to %d", most))
	}
	return nil
}

// Count refuses a list of more than most items.
func Count(member string, items, most int) error {
	if items > most {
		return violation("Value", member, fmt.Sprintf("have length less than or equal to %d", most))
	}
	return nil
}

// Violation refuses a value. The constraint completes "Member must".
func Violation(member, value, constraint string) error {
	return violation(fmt.Sprintf("Value '%.200s'", value), member, constraint)
}

func violation(subject, member, constraint string) error {
	return api.InvalidParameter.Errorf("1 validation error detected: %s at '%s' failed to satisfy constraint: Member must %s", subject, member, constraint)
}
