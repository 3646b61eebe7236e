package sts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
)

const (
	shortestSession = 15 * time.Minute
	longestRole     = 12 * time.Hour
	maxPolicyARNs   = 10
)

var (
	sessionNameRule = param.NewText(2, 64, `[\w+=,.@-]*`)
	policyRule      = param.NewText(1, 2048, "")
)

// Session is a set of temporary credentials.
type Session = iam.Session

type credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	Expiration                                 time.Time
}

func credentialsOf(s Session) credentials {
	return credentials{s.AccessKeyID, s.Secret, s.Token, s.Expires}
}

// policyInput narrows a session.
type policyInput struct {
	Policy     string
	PolicyArns []struct{ ARN string }
}

func (in policyInput) apply(terms *iam.Terms) error {
	terms.Policy = in.Policy
	err := param.Count("policyArns", len(in.PolicyArns), maxPolicyARNs)
	if in.Policy != "" {
		err = cmp.Or(err, policyRule.CheckUnquoted("policy", in.Policy))
	}
	for _, p := range in.PolicyArns {
		terms.PolicyARNs = append(terms.PolicyARNs, p.ARN)
		err = cmp.Or(err, param.ARN.Check("policyArns", p.ARN))
	}
	return err
}

// lifetime is the duration that a request asks for.
func lifetime(seconds *int, usual, longest time.Duration) (time.Duration, error) {
	if seconds == nil {
		return usual, nil
	}
	return time.Duration(*seconds) * time.Second, param.Range("durationSeconds", *seconds, int(shortestSession.Seconds()), int(longest.Seconds()))
}

func (s *Service) start(c *api.Call, terms iam.Terms, d time.Duration) (Session, error) {
	terms.Expires = c.Now.Add(d).Truncate(time.Second)
	return s.iam.StartSession(c, terms)
}

// applyTags gives a session the tags that a request names.
func applyTags(terms *iam.Terms, tags []param.Tag, transitive []string) (err error) {
	terms.Tags, err = param.TagMap(tags, invalidValue)
	if err := cmp.Or(err, param.TagKeys("transitiveTagKeys", transitive)); err != nil {
		return err
	}
	for _, key := range transitive {
		spelled, found := param.FindKey(terms.Tags, key)
		if !found {
			return invalidValue.Errorf("The specified transitive tag key must be included in the requested tags: %s", key)
		}
		terms.TransitiveTags = append(terms.TransitiveTags, spelled)
	}
	return nil
}

// inherit passes a session's source identity and transitive tags down a chain of roles.
func inherit(terms *iam.Terms, parent iam.Terms) error {
	if parent.SourceIdentity != "" {
		if terms.SourceIdentity != "" && terms.SourceIdentity != parent.SourceIdentity {
			return api.InvalidParameter.Errorf("The source identity is already set for this assume role session, and cannot change from %s.", parent.SourceIdentity)
		}
		terms.SourceIdentity = parent.SourceIdentity
	}
	inherited := map[string]string{}
	for _, key := range parent.TransitiveTags {
		if _, found := param.FindKey(terms.Tags, key); found {
			return invalidValue.Errorf("One of the specified transitive tag keys can't be set because it conflicts with a transitive tag key from the calling session: %s", key)
		}
		inherited[key] = parent.Tags[key]
	}
	terms.Tags = param.Overlay(terms.Tags, inherited)
	terms.TransitiveTags = append(terms.TransitiveTags, slices.Sorted(maps.Keys(inherited))...)
	return param.Count("tags", len(terms.Tags), param.MaxTags)
}

// needs returns the actions that a session on these terms needs to be allowed, and the condition keys that describe it.
func needs(action string, terms iam.Terms) (actions []string, keys []api.Key) {
	actions = []string{action}
	keys = append(api.RequestTagKeys(terms.Tags), api.NewKey("sts:RoleSessionName", terms.Name), api.NewKey("sts:TransitiveTagKeys", terms.TransitiveTags...))
	if len(terms.Tags) > 0 {
		actions = append(actions, "sts:TagSession")
	}
	if terms.SourceIdentity != "" {
		actions, keys = append(actions, "sts:SetSourceIdentity"), append(keys, api.NewKey("sts:SourceIdentity", terms.SourceIdentity))
	}
	return actions, keys
}
