package iam

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy"
	"github.com/slipway-k8s/slipway/internal/store"
)

// homeRegion is where AWS serves IAM, whichever Region the client has set.
const homeRegion = "us-east-1"

// Authorize decides by the policies that are current in the call's transaction. It knows no
// resource-based policy, so a service principal and a resource of another account are denied.
func (s *Service) Authorize(c *api.Call, a api.Access) error {
	if c.Caller.Kind == api.Root && resourceAccount(a.Resource, c.Caller.Account) == c.Caller.Account {
		return nil
	}
	who, err := s.callerFor(c, a)
	if err != nil {
		return err
	}
	request := who.request(c, a)
	decision := policy.Evaluate(request, who.policies)
	if decision.Effect == policy.Allowed {
		return nil
	}
	return api.Denied(notAuthorized(c.Caller, a)+" "+decision.Reason(a.Action), policy.Explain(request, who.policies))
}

// callerFor is subjectOf, with a denial for a caller that does not exist.
func (s *Service) callerFor(c *api.Call, a api.Access) (subject, error) {
	if _, known := evaluatorKinds[c.Caller.Kind]; !known {
		return subject{}, api.Denied(notAuthorized(c.Caller, a), "The request was not signed, and "+a.Action+" needs credentials.")
	}
	who, err := s.subjectOf(c)
	if errors.Is(err, store.ErrNotFound) {
		err = api.Denied(notAuthorized(c.Caller, a), c.Caller.ARN+" has been deleted, or its session has ended.")
	}
	return who, err
}

func notAuthorized(caller api.Principal, a api.Access) string {
	return fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s", caller.ARN, a.Action, a.Resource)
}

// resourceAccount is the account that owns a resource. What nobody or AWS owns counts as the caller's.
func resourceAccount(resource, callers string) string {
	if parsed, err := arn.Parse(resource); err == nil && parsed.AccountID != "" && parsed.AccountID != awsAccount && parsed.AccountID != "*" {
		return parsed.AccountID
	}
	return callers
}

// request joins the keys of the access, the caller and the call. A key of the access
// never hides one of the others.
func (who subject) request(c *api.Call, a api.Access) policy.Request {
	r := policy.Request{
		Principal: who.principal, Action: a.Action, Resource: a.Resource,
		ResourceAccount: resourceAccount(a.Resource, who.principal.Account), Context: who.context.Clone(),
	}
	for _, key := range a.Keys {
		if who.context.Get(key.Name) == nil {
			r.Context.Set(key.Name, key.Values...)
		}
	}
	setTime(&r.Context, c.Now)
	setOrigin(&r.Context, c.Origin)
	r.Context.Set("aws:ResourceAccount", r.ResourceAccount)
	r.Context.Set("aws:ViaAWSService", "false")
	r.Context.Set("aws:RequestedRegion", c.Scope.Region)
	if strings.HasPrefix(a.Action, "iam:") && a.Action != "iam:PassRole" {
		r.Context.Set("aws:RequestedRegion", homeRegion)
	}
	return r
}

func setOrigin(context *policy.Context, origin api.Origin) {
	// A service's own calls have no origin, and on AWS they use TLS.
	context.Set("aws:SecureTransport", strconv.FormatBool(origin.TLS || origin == api.Origin{}))
	if origin.Address.IsValid() {
		context.Set("aws:SourceIp", origin.Address.String())
	}
	if origin.UserAgent != "" {
		context.Set("aws:UserAgent", origin.UserAgent)
	}
}

// barSessions keeps IAM's operations from the credentials that AWS does not let call them.
// It is not part of Authorize, since those credentials may still pass a role to another service.
func barSessions(op api.Operation) api.Operation {
	run := op.Run
	op.Run = func(c *api.Call, in any) (any, error) {
		if err := refuseSessions(c); err != nil {
			return nil, err
		}
		return run(c, in)
	}
	return op
}

func refuseSessions(c *api.Call) error {
	if !IsTemporary(c.Caller.AccessKeyID) || c.Caller.Kind == api.AssumedRole {
		return nil
	}
	c.NeedsNoPermission()
	return unknownKey(c.Caller.AccessKeyID, "came from GetSessionToken without MFA or from GetFederationToken, and such credentials "+
		"cannot call IAM. Use the long-term key, or assume a role")
}
