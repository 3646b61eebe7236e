package access

import (
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

// Authentication is the verdict on an IAM token. It holds nothing of the token.
type Authentication struct {
	Cluster cluster.Cluster
	Member  string // the one that asked
	ARN     string // empty if the token proved no principal
	User    authenticationv1.UserInfo
	Refusal string // empty if the token was accepted
}

// announce reports the outcome of authenticateIAM, unless it failed to reach one.
func (s *Service) announce(member string, cl subject, p proof, err error) {
	r, refused := errors.AsType[*refusal](err)
	if s.config.Authenticated == nil || err != nil && !refused {
		return
	}
	a := Authentication{Cluster: cl.Cluster, Member: member}
	switch {
	case !refused:
		a.ARN, a.User = awsauth.Canonical(p.principal.EntityARN), p.user(cl.secret)
	case r.principal.EntityARN != "":
		a.ARN, a.Refusal = awsauth.Canonical(r.principal.EntityARN), "Identity is not mapped"
	default:
		a.Refusal = "input token was not accepted: " + r.cause
	}
	s.config.Authenticated(a)
}
