package gateway

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	// maxUnprovedBody bounds a body that must be read before its signature can be checked.
	maxUnprovedBody = 128 << 20
	// maxProvedBody is the size of S3's largest PUT, and room for the framing of its chunks.
	maxProvedBody = 5<<30 + 64<<20

	unsignedPayload = "UNSIGNED-PAYLOAD"
)

// verifiedBody authenticates a forwarded request, and returns its body. Nothing of
// a body that the signature covers is passed on before all of it has been checked.
func (x *exchange) verifiedBody(w http.ResponseWriter) (io.ReadCloser, error) {
	s := x.signature
	credential, err := store.Load(x.http.Context(), x.config.DB, func(tx *store.Tx) (api.Credential, error) {
		return x.config.Identities.Credential(tx, s.AccessKeyID, s.SessionToken, x.config.Now())
	})
	if err != nil {
		return nil, err
	}
	if err := s.CheckFresh(time.Now()); err != nil {
		return nil, err
	}
	claimed := x.http.Header.Get("X-Amz-Content-Sha256")
	if s.Presigned && s.Service == sigv4.S3 {
		claimed = unsignedPayload
	}
	if claimed == "" {
		return x.spool(w, maxUnprovedBody, callPace(x.http), func(hash string) error { return x.prove(credential, hash) })
	}
	if err := x.prove(credential, claimed); err != nil {
		return nil, err
	}
	if claimed == unsignedPayload || strings.HasPrefix(claimed, "STREAMING-") {
		return x.boundedBody(w, maxProvedBody, uploadPace)
	}
	return x.spool(w, maxProvedBody, uploadPace, func(hash string) error {
		if hash != claimed {
			return signatureMismatch.Errorf("The provided 'x-amz-content-sha256' header does not match what was computed.")
		}
		return nil
	})
}

func (x *exchange) prove(credential api.Credential, payloadHash string) error {
	if err := x.signature.VerifyHash(x.http, payloadHash, credential.Secret); err != nil {
		return err
	}
	x.record.SetCaller(credential.Principal)
	if !api.IsRegion(x.signature.Region) {
		return errNoRegion(x.signature.Region)
	}
	x.record.Scope = api.NewScope(credential.Principal.Account, x.signature.Region)
	return nil
}

func (x *exchange) boundedBody(w http.ResponseWriter, limit int64, p pace) (io.ReadCloser, error) {
	if x.http.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	return &sentBody{from: http.MaxBytesReader(w, pacedBody(w, x.http, p), limit), pace: p}, nil
}

// sentBody fails with the refusal that its sender deserves. The proxy reads it from a goroutine that can outlive
// the request, so Close waits for a read, and ends them before they can set a deadline on the next request.
type sentBody struct {
	from io.Reader
	pace pace

	mu  sync.Mutex
	err error
}

func (b *sentBody) Read(p []byte) (n int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.err != nil {
		return 0, b.err
	}
	n, b.err = b.from.Read(p)
	if exceeded, ok := errors.AsType[*http.MaxBytesError](b.err); ok {
		b.err = tooLarge(exceeded.Limit)
	} else if b.err != nil && !errors.Is(b.err, io.EOF) {
		b.err = b.pace.refusal()
	}
	return n, b.err
}

func (b *sentBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = cmp.Or(b.err, http.ErrBodyReadAfterClose)
	return nil
}

// refusalOf returns what was wrong with the sender of a body that verifiedBody returned, if anything.
func refusalOf(body io.ReadCloser) *api.Error {
	b, streamed := body.(*sentBody)
	if !streamed {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	refusal, _ := errors.AsType[*api.Error](b.err)
	return refusal
}

// spool reads the whole body, and returns it if its hash passes the check.
func (x *exchange) spool(w http.ResponseWriter, limit int64, p pace, check func(hash string) error) (io.ReadCloser, error) {
	body, err := x.boundedBody(w, limit, p)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	kept, err := x.keep(io.TeeReader(body, hash))
	if err != nil {
		return nil, err
	}
	if err := check(hex.EncodeToString(hash.Sum(nil))); err != nil {
		_ = kept.Close()
		return nil, err
	}
	return kept, nil
}

// keep holds a small body in memory, and any other in a file with no name.
func (x *exchange) keep(body io.Reader) (io.ReadCloser, error) {
	if n := x.http.ContentLength; n >= 0 && n <= MaxBody {
		data, err := io.ReadAll(body)
		return io.NopCloser(bytes.NewReader(data)), err
	}
	file, err := os.CreateTemp(x.config.SpoolDir, "forward-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(struct{ io.Writer }{file}, body) // hides ReadFrom, which would blame the file for the client's errors
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// writeS3Fault writes the one error format that S3's clients read.
func writeS3Fault(w http.ResponseWriter, requestID string, f wire.Fault) {
	w.Header().Set("Content-Type", "application/xml")
	w.Header().Set("X-Amz-Request-Id", requestID)
	w.WriteHeader(f.Status)
	_ = xml.NewEncoder(w).Encode(struct { // a client that left needs no answer
		XMLName       xml.Name `xml:"Error"`
		Code, Message string
		RequestID     string `xml:"RequestId"`
	}{Code: f.Code, Message: f.Message, RequestID: requestID})
}
