package access

import (
	"context"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The reasons that kubectl prints after "Forbidden".
const (
	seeWhy          = "; `slipway why` explains"
	reasonBorrowed  = "nobody may impersonate the user extras under " + controlplane.ExtraPrefix
	reasonForged    = "Slipway did not issue this identity"
	reasonRevoked   = "the token's identity no longer has access to the cluster" + seeWhy
	reasonNoGrant   = "no access policy or RBAC binding allows it" + seeWhy
	reasonStaleRBAC = "the user's name or groups have just changed, so it cannot change RBAC for up to 10 seconds"
)

type review = authorizationv1.SubjectAccessReviewSpec

func (s *Service) reviewAccess(ctx context.Context, clusterID string, spec review) (verdict, error) {
	r := requestOf(spec)
	if borrowsEveryExtra(r) {
		return deny(reasonBorrowed), nil
	}
	extra, ours := spec.Extra[controlplane.IdentityExtra]
	if !ours && !borrowsIdentity(r) {
		return verdict{}, nil
	}
	var id identity
	var settled *verdict
	cl, err := s.read(ctx, clusterID, func(tx *store.Tx, cl subject) (err error) {
		switch c, genuine := unseal(cl.secret, spec.User, extra); {
		case borrowsIdentity(r):
			settled = new(deny(reasonBorrowed))
			if genuine {
				s.noteBorrowing(cl.Cluster, spec.User)
			}
		case !genuine:
			settled = new(deny(reasonForged))
		case c.kind == epochClaim:
			settled = &verdict{}
			*settled, err = authorizeEpoch(tx, cl.ID, c.value, r)
		default:
			id, err = s.identifyAgain(tx, cl.Cluster, c, spec)
		}
		return err
	})
	if err == nil && settled != nil {
		return *settled, nil
	}
	if err == nil && id.entry == nil && id.provider == nil {
		id, err = s.identifyByMapping(ctx, cl.Cluster, id.principal)
	}
	if revoked, ok := errors.AsType[*refusal](err); ok {
		s.noteRefusal(cl.Cluster, revoked, &r)
		return deny(reasonRevoked), nil
	}
	if err != nil {
		return verdict{}, err
	}
	return s.authorize(ctx, cl.Cluster, id, spec)
}

// identifyAgain finds what has become of a claim since the API server cached its token.
func (s *Service) identifyAgain(tx *store.Tx, cl cluster.Cluster, c claim, spec review) (identity, error) {
	if c.kind == keyClaim {
		p, err := s.config.IAM.Current(tx, c.value, s.config.Clock.Now())
		if err != nil {
			return identity{}, refusedKey(c.value, err)
		}
		return s.identifyByEntry(tx, cl, p)
	}
	p, err := providers.Get(tx, c.value)
	if errors.Is(err, store.ErrNotFound) {
		explanation := fmt.Sprintf("The user %.200q came from the identity provider %s, which has been disassociated.", spec.User, c.value)
		return identity{}, &refusal{cause: explanation, explanation: explanation}
	}
	return identity{username: spec.User, groups: ownGroups(spec.Groups), master: c.kind == oidcMasterClaim, provider: &p}, err
}

func (s *Service) authorize(ctx context.Context, cl cluster.Cluster, id identity, spec review) (verdict, error) {
	switch id.next(spec.User, spec.Groups, requestOf(spec)) {
	case grant:
		return allow("allowed by EKS access control"), nil
	case awaitFreshNames:
		s.noteStaleWrite(cl, id, requestOf(spec))
		return deny(reasonStaleRBAC), nil
	case askRBAC:
		allowed, err := s.rbacAllows(ctx, cl.ID, id, spec)
		if err != nil {
			return verdict{}, err
		}
		if allowed {
			return allow("allowed by RBAC"), nil
		}
		s.noteUngranted(cl, id, requestOf(spec), nil)
		return deny(reasonNoGrant), nil
	}
	s.noteUngranted(cl, id, requestOf(spec), func(ctx context.Context) (bool, error) {
		allowed, err := s.rbacAllows(ctx, cl.ID, id, spec)
		if errors.Is(err, store.ErrNotFound) {
			return false, nil
		}
		return err == nil && !allowed, err
	})
	// The API server shows this reason only if the authorizers after this one refuse too.
	return verdict{Reason: reasonNoGrant}, nil
}

// rbacAllows asks about the request as the identity without our extra, so the question does not come back here.
func (s *Service) rbacAllows(ctx context.Context, clusterID string, id identity, spec review) (bool, error) {
	kube, err := s.config.Clients.Observer(ctx, clusterID)
	if err != nil {
		return false, err
	}
	answer, err := client.AccessReviews.In(kube, "").Create(ctx, &authorizationv1.SubjectAccessReview{Spec: review{
		ResourceAttributes: spec.ResourceAttributes, NonResourceAttributes: spec.NonResourceAttributes,
		User: id.username, UID: spec.UID, Groups: append(ownGroups(id.groups), authenticatedGroup),
	}})
	if err != nil {
		return false, fmt.Errorf("asking the RBAC of cluster %s: %w", clusterID, err)
	}
	return answer.Status.Allowed, nil
}
