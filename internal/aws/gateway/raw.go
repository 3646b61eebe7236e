package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/journal"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	payloadMismatch = api.Code{Name: "XAmzContentSHA256Mismatch", Status: http.StatusBadRequest}
	incompleteBody  = api.Code{Name: "IncompleteBody", Status: http.StatusBadRequest}

	// s3Names says what S3 calls the shared codes.
	s3Names = map[api.Code]api.Code{
		api.UnknownKey:       {Name: "InvalidAccessKeyId", Status: http.StatusForbidden},
		api.ExpiredToken:     {Name: "ExpiredToken", Status: http.StatusBadRequest},
		api.InvalidParameter: {Name: "InvalidArgument", Status: http.StatusBadRequest},
		incompleteSignature:  {Name: "InvalidRequest", Status: http.StatusBadRequest},
		signatureExpired:     {Name: "RequestTimeTooSkewed", Status: http.StatusForbidden},
		requestTimeout:       {Name: "RequestTimeout", Status: http.StatusBadRequest},
		internalFailure:      {Name: "InternalError", Status: http.StatusInternalServerError},
	}
)

// rawExchange implements api.Exchange.
type rawExchange struct {
	*exchange
	payload   *sigv4.Payload
	journaled bool
}

func (x *exchange) forS3() bool {
	// Every request passes here, so the signature is parsed only if it may be for S3.
	if x.raw == nil || !strings.Contains(x.http.Header.Get("Authorization"), "/s3/") && !strings.Contains(x.http.URL.RawQuery, "X-Amz-Credential") {
		return false
	}
	signature, err := sigv4.Parse(x.http)
	if err != nil || signature.Service != sigv4.S3 {
		return false
	}
	x.signature, x.record.Service, x.record.AccessKeyID = signature, signature.Service, signature.AccessKeyID
	return true
}

func (x *exchange) serveRaw(w http.ResponseWriter) {
	raw := &rawExchange{exchange: x}
	// A service panics to cut a reply short, and the call has been made all the same.
	defer func() {
		if !raw.journaled {
			x.config.Journal.Queue(x.record)
		}
	}()
	w.Header().Set("X-Amz-Request-Id", x.record.RequestID)
	err := x.admit()
	if err == nil {
		err = raw.authenticate(w)
	}
	if err == nil {
		err = x.raw.Serve(w, x.http, raw)
	}
	if err != nil {
		writeS3Fault(w, x.record.RequestID, x.noteRefusal(err))
	}
}

// authenticate checks all but the body, which is checked as it is read.
func (x *rawExchange) authenticate(w http.ResponseWriter) error {
	s := x.signature
	credential, err := store.Load(x.http.Context(), x.config.DB, x.credential)
	if err != nil {
		return err
	}
	claimed := x.http.Header.Get("X-Amz-Content-Sha256")
	if s.Presigned {
		claimed = cmp.Or(claimed, unsignedPayload)
	}
	if x.payload, err = s.OpenPayload(x.http.Header, claimed, SteadyBody(w, x.http), credential.Secret); err != nil {
		return err
	}
	if s.Presigned {
		claimed = unsignedPayload
	}
	if err := x.prove(credential, claimed); err != nil {
		return err
	}
	if err := s.CheckFresh(time.Now()); err != nil && s.Presigned {
		return api.Denied(err.Error(), "The presigned URL was refused before any policy was read: "+err.Error())
	} else if err != nil {
		return err
	}
	for name := range x.http.Header {
		// Otherwise the holder of a presigned URL could ask for more than its signer did.
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz-") && name != "x-amz-content-sha256" && !slices.Contains(s.SignedHeaders, name) {
			return api.Denied("There were headers present in the request which were not signed: "+name, "The signature does not cover the header "+name+".")
		}
	}
	return nil
}

func (x *rawExchange) credential(tx *store.Tx) (api.Credential, error) {
	return x.config.Identities.Credential(tx, x.signature.AccessKeyID, x.signature.SessionToken, x.config.Now())
}

// Describe fills in the request's record.
func (x *rawExchange) Describe(operation string, readOnly bool, parameters map[string]string) {
	text, _ := json.Marshal(parameters) // cannot fail for strings
	x.record.Operation, x.record.ReadOnly, x.record.Request = operation, readOnly, string(text)
}

// Body returns the decoded body.
func (x *rawExchange) Body() io.Reader { return clientBody{x.payload} }

// Trailer returns a header that followed an aws-chunked body.
func (x *rawExchange) Trailer(name string) string { return x.payload.Trailer.Get(name) }

// Read runs a command on a snapshot.
func (x *rawExchange) Read(command func(*api.Call) error) error {
	return x.config.DB.Read(x.http.Context(), func(tx *store.Tx) error { return x.command(tx, command) })
}

// Write runs a command and journals it.
func (x *rawExchange) Write(command func(*api.Call) error) error {
	err := x.config.DB.Write(x.http.Context(), func(tx *store.Tx) error {
		if err := x.command(tx, command); err != nil {
			return err
		}
		return journal.Append(tx, x.record)
	})
	x.journaled = err == nil
	return err
}

// command reads the key again, as it may have been revoked while a body was arriving.
func (x *rawExchange) command(tx *store.Tx, command func(*api.Call) error) error {
	credential, err := x.credential(tx)
	if err != nil {
		return err
	}
	c := x.callBy(tx, credential.Principal, x.signature.Region, x.config.Now())
	err = command(c)
	x.record.Resources = c.Resources()
	if err == nil && !c.Checked() {
		return fmt.Errorf("%s did not authorize its caller", x.record.Operation)
	}
	return err
}

// clientBody blames the client for a body that cannot be read.
type clientBody struct{ payload io.Reader }

func (b clientBody) Read(p []byte) (int, error) {
	n, err := b.payload.Read(p)
	if _, refused := errors.AsType[*sigv4.Error](err); err != nil && !refused && !errors.Is(err, io.EOF) {
		err = uploadPace.refusal()
	}
	return n, err
}
