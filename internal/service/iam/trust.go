package iam

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/store"
)

// setTrust binds each user and role that the document names to its unique id, so that
// one made later under the same name is not trusted.
func (s *Service) setTrust(tx *store.Tx, r *role, document string) error {
	p, err := s.accept(tx, document, policy.Trust, trustSizeQuota, 0)
	if err != nil {
		return err
	}
	r.TrustPolicy, r.TrustedIDs = withoutBOM(document), map[string]string{}
	for _, principal := range p.AWSPrincipals() {
		e, named, err := namedEntity(tx, principal)
		if errors.Is(err, store.ErrNotFound) {
			return invalidPrincipal(principal, "no user or role on this server has that ARN, path included")
		}
		if err != nil {
			return err
		}
		if named {
			r.TrustedIDs[principal] = e.ID
		}
	}
	return nil
}

func invalidPrincipal(principal, reason string) error {
	return malformedPolicy.Errorf(`Invalid principal in policy: "AWS":"%s" (%s)`, principal, reason)
}

// namedEntity finds the user or role behind a principal. Accounts and federated users have none.
func namedEntity(tx *store.Tx, principal string) (e entity, named bool, err error) {
	parsed, _ := arn.Parse(principal) // an account number leaves it empty
	switch segments := strings.Split(parsed.Resource, "/"); segments[0] {
	case string(userKind), string(roleKind):
		e, err = entityByARN(tx, principal, userKind, roleKind)
	case "assumed-role":
		e, err = entityByName(tx, parsed.AccountID, roleKind, segments[1])
	default:
		return entity{}, false, nil
	}
	return e, true, err
}

// currentTrust is the trust policy as AWS shows it: a renamed user has its new ARN, and a deleted
// user or role only its id. That difference is what makes Terraform write the policy again.
func currentTrust(tx *store.Tx, r role) (string, error) {
	changed := map[string]string{}
	for principal, id := range r.TrustedIDs {
		switch e, err := entities.Get(tx, id); {
		case errors.Is(err, store.ErrNotFound):
			changed[principal] = id
		case err != nil:
			return "", err
		case e.Kind == userKind && e.ARN != principal:
			changed[principal] = e.ARN
		}
	}
	return replacePrincipals(r.TrustPolicy, changed), nil
}

// trustSource is the role's trust policy, for a caller who may have been renamed since it was saved.
func (s *Service) trustSource(r Role, caller policy.Principal) (*policy.Source, error) {
	renamed, bindings := map[string]string{}, make(map[string]string, len(r.trustedIDs))
	for principal, id := range r.trustedIDs {
		bindings[principal] = id
		if caller.Kind == policy.User && id == caller.EntityID && principal != caller.ARN {
			renamed[principal] = caller.ARN
		}
	}
	if len(renamed) > 0 {
		if former, taken := bindings[caller.ARN]; taken && former != caller.EntityID {
			// The caller has moved to the name of another user in the policy, whose statements must not become its own.
			renamed[caller.ARN] = userKind.arn(caller.Account, "/", former)
		}
		bindings[caller.ARN] = caller.EntityID
	}
	source, err := s.source("trust policy of role "+r.Name, replacePrincipals(r.trustPolicy, renamed), policy.Trust)
	source.Bindings = bindings
	return &source, err
}

// replacePrincipals changes strings inside the Principal elements of a valid policy, and keeps the rest of its text.
func replacePrincipals(document string, changed map[string]string) string {
	if len(changed) == 0 {
		return document
	}
	var out strings.Builder
	var previous json.Token
	copied, inside := 0, false
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	for {
		before := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return out.String() + document[copied:]
		}
		switch token := token.(type) {
		case json.Delim:
			inside = inside && token != '}' || token == '{' && previous == "Principal"
		case string:
			if replacement, ok := changed[token]; ok && inside {
				quoted, _ := json.Marshal(replacement) // a string always encodes
				out.WriteString(document[copied:before+strings.IndexByte(document[before:], '"')] + string(quoted))
				copied = int(decoder.InputOffset())
			}
		}
		previous = token
	}
}
