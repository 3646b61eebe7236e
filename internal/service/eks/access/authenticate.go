package access

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// legacyIssuer is in the tokens that Kubernetes keeps in service accounts' Secrets.
const legacyIssuer = "kubernetes/serviceaccount"

// errNotOurs refuses a token that no person sent, and so needs no explanation.
var errNotOurs = errors.New("the token is a service account's or an executor's, and is not valid")

// subject is the cluster that a review is for.
type subject struct {
	cluster.Cluster
	secret []byte
}

// read runs fn on the snapshot from which it loads the cluster.
func (s *Service) read(ctx context.Context, clusterID string, fn func(*store.Tx, subject) error) (cl subject, err error) {
	err = s.config.DB.Recall(ctx, func(tx *store.Tx) (err error) {
		if cl.Cluster, err = cluster.Get(tx, clusterID); err != nil {
			return err
		}
		if cl.secret, err = cluster.TokenSecret(tx, clusterID); err != nil {
			return err
		}
		return fn(tx, cl)
	})
	return cl, err
}

// proof is a token that has been accepted.
type proof struct {
	identity
	claim claim
}

func (s *Service) reviewToken(ctx context.Context, from fleet.Machine, token string) (authenticationv1.TokenReviewStatus, error) {
	authenticate, isIAM := s.authenticateIAM, true
	if strings.HasPrefix(token, executor.TokenPrefix) {
		authenticate, isIAM = s.authenticateExecutor, false
	} else if strings.Count(token, ".") == 2 && strings.HasPrefix(token, "ey") {
		authenticate, isIAM = s.authenticateOIDC, false
	}
	cl, p, err := authenticate(ctx, from.Owner, token)
	if isIAM {
		s.announce(from.ID, cl, p, err)
	}
	if r, refused := errors.AsType[*refusal](err); refused {
		s.noteRefusal(cl.Cluster, r, nil)
		return authenticationv1.TokenReviewStatus{}, nil
	}
	if errors.Is(err, errNotOurs) {
		return authenticationv1.TokenReviewStatus{}, nil
	}
	if err != nil {
		return authenticationv1.TokenReviewStatus{}, err
	}
	return authenticationv1.TokenReviewStatus{Authenticated: true, User: p.user(cl.secret)}, nil
}

func (p proof) user(secret []byte) authenticationv1.UserInfo {
	user := authenticationv1.UserInfo{Username: p.username, Groups: p.groups, Extra: map[string]authenticationv1.ExtraValue{
		controlplane.IdentityExtra: {p.claim.seal(secret, p.username)},
	}}
	if caller := p.principal; p.claim.kind == keyClaim {
		user.UID = "aws-iam-authenticator:" + caller.Account + ":" + caller.EntityID
		for key, value := range map[string]string{
			"accessKeyId": caller.AccessKeyID, "arn": caller.ARN, "canonicalArn": awsauth.Canonical(caller.EntityARN),
			"sessionName": caller.SessionName, "principalId": caller.EntityID, "sigs.k8s.io/aws-iam-authenticator/principalId": caller.EntityID,
		} {
			user.Extra[key] = []string{value}
		}
	}
	return user
}

func (s *Service) authenticateExecutor(ctx context.Context, clusterID, token string) (cl subject, p proof, err error) {
	cl, err = s.read(ctx, clusterID, func(_ *store.Tx, cl subject) error {
		epoch, ok := executor.ParseToken(cl.secret, token)
		if !ok {
			return errNotOurs
		}
		p.username, p.claim = executorUser, claim{epochClaim, strconv.FormatInt(epoch, 10)}
		if epoch == executor.ObserverEpoch {
			p.username = observerUser
		}
		return nil
	})
	return cl, p, err
}

func (s *Service) authenticateIAM(ctx context.Context, clusterID, raw string) (cl subject, p proof, err error) {
	cl, err = s.read(ctx, clusterID, func(tx *store.Tx, cl subject) error {
		token, err := ekstoken.Parse(raw, cl.Name, s.config.OwnHost, time.Now())
		if err != nil {
			return refusedToken(cl.Cluster, err)
		}
		credential, err := s.config.IAM.Credential(tx, token.AccessKeyID, token.SessionToken, s.config.Clock.Now())
		if err != nil {
			return refusedKey(token.AccessKeyID, err)
		}
		if err := token.Verify(credential.Secret); err != nil {
			return refusedToken(cl.Cluster, err)
		}
		// What a new cluster holds is taken for Kubernetes' own defaults, so nobody may have changed it.
		if cl.Status == cluster.Creating {
			return &refusal{principal: credential.Principal, cause: "creating", explanation: "The cluster was still CREATING. Wait until it is ACTIVE."}
		}
		p.claim = claim{keyClaim, token.AccessKeyID}
		p.identity, err = s.identifyByEntry(tx, cl.Cluster, credential.Principal)
		return err
	})
	if err == nil && p.entry == nil {
		p.identity, err = s.identifyByMapping(ctx, cl.Cluster, p.principal)
	}
	return cl, p, err
}

func refusedToken(cl cluster.Cluster, err error) error {
	if bad, ok := errors.AsType[*ekstoken.Error](err); ok {
		return &refusal{cause: string(bad.Reason), explanation: explainBadToken(cl, bad)}
	}
	return err
}

func (s *Service) authenticateOIDC(ctx context.Context, clusterID, raw string) (cl subject, p proof, err error) {
	token, malformed := idtoken.Parse(raw)
	cl, err = s.read(ctx, clusterID, func(tx *store.Tx, cl subject) (err error) {
		if malformed != nil {
			return &refusal{cause: "malformed JWT", explanation: sentence(malformed.Error())}
		}
		p.provider, err = providerOf(tx, cl.Cluster, token.Issuer())
		return err
	})
	if err != nil {
		return cl, p, err
	}
	user, err := token.Verify(ctx, p.provider.Provider, s.keys, time.Now())
	if err != nil {
		explanation := fmt.Sprintf("The identity provider %s does not vouch for it: %v.", p.provider.Name, err)
		return cl, p, &refusal{cause: explanation, explanation: explanation}
	}
	p.identity, p.claim = p.named(user.Name, user.Groups), claim{oidcClaim, p.provider.ARN}
	if p.master {
		p.claim.kind = oidcMasterClaim
	}
	return cl, p, nil
}

func providerOf(tx *store.Tx, cl cluster.Cluster, issuer string) (*provider, error) {
	// The API server hands on every token that it has itself refused, such as a deleted pod's.
	if issuer == cl.Issuer || issuer == legacyIssuer {
		return nil, errNotOurs
	}
	all, err := providers.All(tx, "WHERE cluster_id = $1", cl.ID)
	if err != nil {
		return nil, err
	}
	for _, p := range all {
		if p.IssuerURL == issuer {
			return &p, nil
		}
	}
	explanation := explainForeignIssuer(cl, issuer, all)
	return nil, &refusal{cause: explanation, explanation: explanation}
}
