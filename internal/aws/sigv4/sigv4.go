// Package sigv4 verifies AWS Signature Version 4, in a header or a presigned URL.
package sigv4

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	algorithm  = "AWS4-HMAC-SHA256"
	terminator = "aws4_request"
	timeLayout = "20060102T150405Z"
	dateLayout = "20060102"

	maxSkew    = 15 * time.Minute
	maxExpires = 7 * 24 * time.Hour
)

// S3 is the service whose signatures follow rules of their own.
const S3 = "s3"

// ErrUnsigned is Parse's answer to a request that carries no signature at all.
var ErrUnsigned = errors.New("the request is not signed")

// ErrorKind says why a signature is refused.
type ErrorKind int

// The kinds of Error.
const (
	Incomplete ErrorKind = iota // a part is missing or malformed
	Mismatch                    // the secret or the request is not the one that signed
	Expired                     // the signature is too old, or from the future
	BadPayload                  // the body is not the one whose hash was signed
	BadFraming                  // an aws-chunked body is malformed or cut short
)

// Error is a refused signature. Its message can be sent to the client.
type Error struct {
	Kind    ErrorKind
	Message string
}

func (e *Error) Error() string { return e.Message }

func refuse(kind ErrorKind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Signature is what a request claims about its signer. None of it can be
// trusted until Verify and CheckFresh have passed.
type Signature struct {
	AccessKeyID, SessionToken string
	Region, Service           string
	Time                      time.Time
	Presigned                 bool
	Expires                   time.Duration // of a presigned URL
	SignedHeaders             []string      // in lower case

	scopeDate string
	digest    string
}

// Verify checks that the holder of secret signed this request and body. It does
// not look at the time.
func (s *Signature) Verify(r *http.Request, body []byte, secret string) error {
	payload := hashHex(body)
	if claimed := r.Header.Get("X-Amz-Content-Sha256"); claimed != "" && claimed != payload {
		return refuse(Mismatch, "The provided 'x-amz-content-sha256' header does not match what was computed.")
	}
	return s.VerifyHash(r, payload, secret)
}

// VerifyHash is Verify for a caller that answers for the body. The payload is the body's
// hash in hexadecimal, or a word such as UNSIGNED-PAYLOAD that the signer put in its place.
func (s *Signature) VerifyHash(r *http.Request, payload, secret string) error {
	if date := s.Time.Format(dateLayout); s.scopeDate != date {
		return refuse(Mismatch, "Date in Credential scope does not match YYYYMMDD from ISO-8601 version of date from HTTP: '%s' != '%s'.", s.scopeDate, date)
	}
	queries, err := s.signedQueries(r.URL)
	if err != nil {
		return err
	}
	for _, path := range s.signedPaths(r.URL) {
		for _, query := range queries {
			if hmac.Equal([]byte(s.sign(s.canonicalRequest(r, path, query, payload), secret)), []byte(s.digest)) {
				return nil
			}
		}
	}
	// AWS adds the canonical request, but that would repeat the session token.
	return refuse(Mismatch, "The request signature we calculated does not match the signature you provided. Check your AWS Secret Access Key and signing method.")
}

// CheckFresh refuses a signature that is over 15 minutes from now, or, for a
// presigned URL, one that is that far ahead or past its own expiry.
func (s *Signature) CheckFresh(now time.Time) error {
	now = now.UTC()
	signed, stamp := s.Time.Format(timeLayout), now.Format(timeLayout)
	switch {
	case s.Time.After(now.Add(maxSkew)):
		return refuse(Expired, "Signature not yet current: %s is still later than %s (%s + 15 min.)", signed, now.Add(maxSkew).Format(timeLayout), stamp)
	case s.Presigned && now.After(s.Time.Add(s.Expires)):
		return refuse(Expired, "Request has expired: it was signed at %s for %d seconds, and it is now %s.", signed, s.Expires/time.Second, stamp)
	case !s.Presigned && s.Time.Before(now.Add(-maxSkew)):
		return refuse(Expired, "Signature expired: %s is now earlier than %s (%s - 15 min.)", signed, now.Add(-maxSkew).Format(timeLayout), stamp)
	}
	return nil
}

func (s *Signature) sign(canonicalRequest, secret string) string {
	return s.signLines(s.signingKey(secret), algorithm, hashHex([]byte(canonicalRequest)))
}

func (s *Signature) scope() []string { return []string{s.scopeDate, s.Region, s.Service, terminator} }

func (s *Signature) signingKey(secret string) []byte {
	key := []byte("AWS4" + secret)
	for _, part := range s.scope() {
		key = mac(key, part)
	}
	return key
}

func (s *Signature) signLines(key []byte, scheme string, last ...string) string {
	lines := append([]string{scheme, s.Time.Format(timeLayout), strings.Join(s.scope(), "/")}, last...)
	return hex.EncodeToString(mac(key, strings.Join(lines, "\n")))
}

func mac(key []byte, text string) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

func hashHex(b []byte) string {
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}
