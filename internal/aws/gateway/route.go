package gateway

import (
	"errors"
	"reflect"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/store"
)

// unsignedRegion stands in for the Region of a call that has no signature to name one.
const unsignedRegion = "us-east-1"

// route finds the service by the signature, and then the operation.
func (x *exchange) route() error {
	signature, err := sigv4.Parse(x.http)
	if errors.Is(err, sigv4.ErrUnsigned) {
		return x.routeUnsigned()
	}
	if err != nil {
		return err
	}
	x.signature = signature
	x.record.Service, x.record.AccessKeyID = signature.Service, signature.AccessKeyID
	if x.service = x.services[signature.Service]; x.service == nil {
		return api.NotBuilt("the %q service; `slipway serve --forward` can pass its calls to another emulator", signature.Service)
	}
	for x.service.otherVersion != nil && x.service.otherVersion.routes.IsVersionOf(x.http, x.body) {
		x.service = x.service.otherVersion
	}
	if x.request, err = x.findOperation(); err != nil {
		return err
	}
	x.setOperation()
	if !api.IsRegion(signature.Region) {
		return errNoRegion(signature.Region)
	}
	return nil
}

func (x *exchange) routeUnsigned() error {
	for _, s := range x.unsigned {
		if request, err := s.routes.Route(x.http, x.body); err == nil && s.operations[request.Operation].Unsigned {
			x.service, x.request, x.protocol = s, request, s.Protocol
			x.setOperation()
			return nil
		}
	}
	return missingSignature.Errorf("Request is missing Authentication Token")
}

func (x *exchange) setOperation() {
	x.operation = x.service.operations[x.request.Operation]
	x.record.Service, x.record.Operation, x.record.ReadOnly = x.service.Name, x.operation.Name(), x.operation.ReadOnly
}

func (x *exchange) decode() (any, error) {
	in := reflect.New(x.operation.InType).Interface()
	if err := x.request.Decode(in); err != nil {
		return nil, err
	}
	if !journal.IsData(x.record.Service, x.record.Operation) {
		x.record.Request = x.request.Operation.AuditInput(in)
	}
	x.freeParser()
	if x.operation.Prepare == nil {
		return in, nil
	}
	// Preparing may reach the network, which a forged request must not cause.
	if err := x.permit(in); err != nil {
		return nil, err
	}
	return in, x.operation.Prepare(x.http.Context(), in)
}

func (x *exchange) permit(in any) error {
	if x.operation.Permit == nil {
		return x.onceAuthenticated(nil)
	}
	return x.config.DB.Read(x.http.Context(), func(tx *store.Tx) error {
		c, err := x.begin(tx)
		if err != nil {
			return err
		}
		return x.operation.Permit(c, in)
	})
}

// onceAuthenticated returns err if the signature holds, and otherwise why it does not.
func (x *exchange) onceAuthenticated(err error) error {
	if x.signature == nil {
		return err
	}
	if _, refusal := store.Load(x.http.Context(), x.config.DB, x.begin); refusal != nil {
		return refusal
	}
	return err
}

// begin authenticates the request against the credentials that are current in tx.
func (x *exchange) begin(tx *store.Tx) (*api.Call, error) {
	now := x.config.Now()
	caller, region := api.Principal{Kind: api.Anonymous}, unsignedRegion
	if s := x.signature; s != nil {
		credential, err := x.config.Identities.Credential(tx, s.AccessKeyID, s.SessionToken, now)
		if err != nil {
			return nil, err
		}
		if err := s.Verify(x.http, x.body, credential.Secret); err != nil {
			return nil, err
		}
		if err := s.CheckFresh(time.Now()); err != nil {
			return nil, err
		}
		caller, region = credential.Principal, s.Region
	}
	return x.callBy(tx, caller, region, now), nil
}

func (x *exchange) callBy(tx *store.Tx, caller api.Principal, region string, now time.Time) *api.Call {
	c := api.NewCall(tx, x.config.Identities, caller, region, now)
	x.record.Time = now
	c.RequestID = x.record.RequestID
	c.Origin = api.Origin{Address: x.record.Source, UserAgent: x.record.UserAgent, TLS: x.http.TLS != nil}
	x.record.SetCaller(caller)
	if api.IsRegion(region) {
		x.record.Scope = c.Scope
	}
	return c
}
