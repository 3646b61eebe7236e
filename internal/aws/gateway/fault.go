package gateway

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	missingSignature    = api.Code{Name: "MissingAuthenticationToken", Status: http.StatusForbidden}
	incompleteSignature = api.Code{Name: "IncompleteSignature", Status: http.StatusBadRequest}
	signatureMismatch   = api.Code{Name: "SignatureDoesNotMatch", Status: http.StatusForbidden}
	signatureExpired    = api.Code{Name: "RequestExpired", Status: http.StatusBadRequest}
	unknownOperation    = api.Code{Name: "InvalidAction", Status: http.StatusBadRequest}
	missingParameter    = api.Code{Name: "MissingParameter", Status: http.StatusBadRequest}
	requestTimeout      = api.Code{Name: "RequestTimeout", Status: http.StatusRequestTimeout}
	internalFailure     = api.Code{Name: "InternalFailure", Status: http.StatusInternalServerError}
	unavailable         = api.Code{Name: "ServiceUnavailable", Status: http.StatusServiceUnavailable}
	entityTooLarge      = api.Code{Name: "RequestEntityTooLarge", Status: http.StatusRequestEntityTooLarge}
)

func tooLarge(limit int64) error {
	return entityTooLarge.Errorf("The request's body is larger than %d bytes.", limit)
}

func errNoRegion(name string) error {
	return signatureMismatch.Errorf("Credential should be scoped to a valid region, not %q. Slipway serves the Regions of the %q partition.", name, api.Partition)
}

// What the shared codes are called in each family of protocols, where that differs.
var (
	queryNames = map[api.Code]api.Code{
		signatureExpired: signatureMismatch,
		missingParameter: api.InvalidParameter,
	}
	ec2Names = map[api.Code]api.Code{
		api.AccessDenied:     {Name: "UnauthorizedOperation", Status: http.StatusForbidden},
		api.UnknownKey:       {Name: "AuthFailure", Status: http.StatusUnauthorized},
		api.ExpiredToken:     signatureExpired,
		api.InvalidParameter: {Name: "InvalidParameterValue", Status: http.StatusBadRequest},
		signatureMismatch:    {Name: "AuthFailure", Status: http.StatusUnauthorized},
		internalFailure:      {Name: "InternalError", Status: http.StatusInternalServerError},
		unavailable:          {Name: "Unavailable", Status: http.StatusServiceUnavailable},
	}
	jsonNames = map[api.Code]api.Code{
		api.AccessDenied:     {Name: "AccessDeniedException", Status: http.StatusForbidden},
		api.UnknownKey:       {Name: "UnrecognizedClientException", Status: http.StatusForbidden},
		api.ExpiredToken:     {Name: "ExpiredTokenException", Status: http.StatusForbidden},
		api.InvalidParameter: {Name: "InvalidParameterException", Status: http.StatusBadRequest},
		missingParameter:     {Name: "InvalidParameterException", Status: http.StatusBadRequest},
		missingSignature:     {Name: "MissingAuthenticationTokenException", Status: http.StatusForbidden},
		incompleteSignature:  {Name: "IncompleteSignatureException", Status: http.StatusBadRequest},
		signatureMismatch:    {Name: "InvalidSignatureException", Status: http.StatusForbidden},
		signatureExpired:     {Name: "InvalidSignatureException", Status: http.StatusForbidden},
		unknownOperation:     {Name: "UnknownOperationException", Status: http.StatusNotFound},
		internalFailure:      {Name: "ServerException", Status: http.StatusInternalServerError},
		unavailable:          {Name: "ServiceUnavailableException", Status: http.StatusServiceUnavailable},
	}
)

func (x *exchange) refuse(w http.ResponseWriter, err error) {
	fault := x.noteRefusal(err)
	x.config.Journal.Queue(x.record)
	x.protocol.WriteFault(w, x.record.RequestID, fault)
}

// noteRefusal puts a refusal in the request's record.
func (x *exchange) noteRefusal(err error) wire.Fault {
	fault := x.fault(err)
	x.record.ErrorCode, x.record.ErrorMessage = fault.Code, fault.Message
	if refusal := classify(err); refusal != nil {
		x.record.Explanation = refusal.Explanation
	}
	if mistake, ok := errors.AsType[*wire.RequestError](err); ok && mistake.Kind == wire.NotBuilt {
		x.record.Operation = mistake.Member
	}
	return fault
}

// fault is the one place where an error becomes what the client sees.
func (x *exchange) fault(err error) wire.Fault {
	refusal := classify(err)
	if errors.Is(err, store.ErrUnavailable) {
		refusal = unavailable.Errorf("Slipway's database does not answer. Try again.")
	} else if refusal == nil {
		if x.http.Context().Err() == nil {
			x.config.Log.Error("request failed", "request", x.record.RequestID, "service", x.record.Service, "operation", x.record.Operation, "error", err)
		}
		refusal = internalFailure.Errorf("Slipway could not serve the request. Its log has the cause under %s.", x.record.RequestID)
	}
	code := x.localName(refusal.Code)
	return x.queryCompatible(wire.Fault{Status: code.Status, Code: code.Name, Message: refusal.Message, Fields: refusal.Fields}, refusal.Code)
}

func (x *exchange) localName(code api.Code) api.Code {
	if x.record.Service == sigv4.S3 && !x.record.Forwarded {
		return cmp.Or(s3Names[code], code)
	}
	if (code == api.InvalidParameter || code == missingParameter) && x.operation.Invalid != (api.Code{}) {
		return x.operation.Invalid
	}
	switch x.protocol {
	case wire.AWSQuery:
		return cmp.Or(queryNames[code], code)
	case wire.EC2Query:
		return cmp.Or(ec2Names[code], code)
	default:
		return cmp.Or(jsonNames[code], code)
	}
}

// classify returns nil for an error that is not the client's doing.
func classify(err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	if bad, ok := errors.AsType[*sigv4.Error](err); ok {
		codes := map[sigv4.ErrorKind]api.Code{
			sigv4.Incomplete: incompleteSignature, sigv4.Mismatch: signatureMismatch, sigv4.Expired: signatureExpired,
			sigv4.BadPayload: payloadMismatch, sigv4.BadFraming: incompleteBody,
		}
		return &api.Error{Code: codes[bad.Kind], Message: bad.Message, Explanation: "The request's signature was refused before any policy was read: " + bad.Message}
	}
	if mistake, ok := errors.AsType[*wire.RequestError](err); ok {
		codes := map[wire.ErrorKind]api.Code{
			wire.Missing: missingParameter, wire.Unsupported: api.NotImplemented, wire.NotBuilt: api.NotImplemented, wire.UnknownOperation: unknownOperation,
		}
		return cmp.Or(codes[mistake.Kind], api.InvalidParameter).Errorf("%s", mistake)
	}
	if errors.Is(err, store.ErrBadText) {
		return api.InvalidParameter.Errorf("A parameter's %s.", store.ErrBadText)
	}
	return nil
}
