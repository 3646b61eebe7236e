package sts

import (
	"cmp"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ServiceRequest asks for a session with which an AWS service acts in a customer's account.
type ServiceRequest struct {
	Service        string // its principal, such as "eks.amazonaws.com"
	RoleARN        string
	SessionName    string
	Duration       time.Duration // an hour if zero; the role's MaxSessionDuration does not limit it
	Tags           map[string]string
	TransitiveTags []string
	Policy         string
	SourceARN      string // the resource on whose behalf it acts, for aws:SourceArn
}

// AssumeForService assumes a role as a service, in the call's transaction. It is api.AccessDenied
// if the role is missing or does not trust the service. The call's account is aws:SourceAccount.
func (s *Service) AssumeForService(c *api.Call, r ServiceRequest) (Session, error) {
	terms, err := assumeRoleInput{
		policyInput: policyInput{Policy: r.Policy}, RoleSessionName: r.SessionName,
		Tags: param.TagList(r.Tags), TransitiveTagKeys: r.TransitiveTags,
	}.terms()
	if err != nil {
		return Session{}, err
	}
	keys := []api.Key{api.NewKey("aws:SourceAccount", c.Scope.Account)}
	if r.SourceARN != "" {
		keys = append(keys, api.NewKey("aws:SourceArn", r.SourceARN))
	}
	var session Session
	err = c.As(api.ServicePrincipal(r.Service, c.Scope.Account), func(c *api.Call) (err error) {
		session, err = s.assume(c, r.RoleARN, &terms, cmp.Or(r.Duration, time.Hour), keys)
		return err
	})
	return session, err
}

// EndSession ends a session that a service no longer needs. It does nothing if there is none.
func (s *Service) EndSession(tx *store.Tx, accessKeyID string) error {
	return s.iam.EndSession(tx, accessKeyID)
}
