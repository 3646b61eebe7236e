package sigv4

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxPart bounds the credential and the header list, and so what an error repeats.
const maxPart = 2048

// Parse reads the signature of r without checking it. Its error is ErrUnsigned
// or an *Error of kind Incomplete.
func Parse(r *http.Request) (*Signature, error) {
	// A pair that does not parse is left out here, and refused by Verify.
	query := r.URL.Query()
	headers := r.Header.Values("Authorization")
	presigned := query.Has("X-Amz-Algorithm") || query.Has("X-Amz-Credential") || query.Has("X-Amz-Signature")
	switch {
	case len(headers) > 1, len(headers) == 1 && presigned:
		return nil, refuse(Incomplete, "Only one signature is allowed: one Authorization header, or the X-Amz-Algorithm query parameter.")
	case presigned:
		return parseQuery(query)
	case len(headers) == 1:
		return parseHeader(r.Header)
	}
	return nil, ErrUnsigned
}

func parseHeader(h http.Header) (*Signature, error) {
	scheme, rest, _ := strings.Cut(h.Get("Authorization"), " ")
	if scheme != algorithm {
		return nil, refuse(Incomplete, "Authorization header must use the algorithm '%s'.", algorithm)
	}
	parts := url.Values{}
	for part := range strings.SplitSeq(rest, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		parts.Add(name, value)
	}
	if err := requireOnce(parts, "Authorization header", "Credential", "SignedHeaders", "Signature"); err != nil {
		return nil, err
	}
	if len(h.Values("X-Amz-Security-Token")) > 1 {
		return nil, refuse(Incomplete, "The X-Amz-Security-Token header is given more than once.")
	}
	s := &Signature{SessionToken: h.Get("X-Amz-Security-Token"), digest: parts.Get("Signature")}
	var err error
	if s.Time, err = headerTime(h); err != nil {
		return nil, err
	}
	if err := s.setScope(parts.Get("Credential"), parts.Get("SignedHeaders")); err != nil {
		return nil, err
	}
	return s, nil
}

func parseQuery(query url.Values) (*Signature, error) {
	err := requireOnce(query, "A presigned URL",
		"X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-SignedHeaders", "X-Amz-Signature")
	if err != nil {
		return nil, err
	}
	if query.Get("X-Amz-Algorithm") != algorithm {
		return nil, refuse(Incomplete, "X-Amz-Algorithm must be '%s'.", algorithm)
	}
	if len(query["X-Amz-Security-Token"]) > 1 {
		return nil, refuse(Incomplete, "The X-Amz-Security-Token parameter is given more than once.")
	}
	s := &Signature{Presigned: true, SessionToken: query.Get("X-Amz-Security-Token"), digest: query.Get("X-Amz-Signature")}
	if s.Time, err = parseTime(query.Get("X-Amz-Date")); err != nil {
		return nil, err
	}
	if s.Expires, err = parseExpires(query["X-Amz-Expires"]); err != nil {
		return nil, err
	}
	if err := s.setScope(query.Get("X-Amz-Credential"), query.Get("X-Amz-SignedHeaders")); err != nil {
		return nil, err
	}
	return s, nil
}

func requireOnce(values url.Values, where string, names ...string) error {
	for _, name := range names {
		switch {
		case values.Get(name) == "":
			return refuse(Incomplete, "%s requires '%s' parameter.", where, name)
		case len(values[name]) > 1:
			return refuse(Incomplete, "%s has more than one '%s' parameter.", where, name)
		case len(values.Get(name)) > maxPart:
			return refuse(Incomplete, "%s has a '%s' parameter of over %d bytes.", where, name, maxPart)
		}
	}
	return nil
}

func headerTime(h http.Header) (time.Time, error) {
	if stamp := h.Get("X-Amz-Date"); stamp != "" {
		return parseTime(stamp)
	}
	if h.Get("Date") == "" {
		return time.Time{}, refuse(Incomplete, "Authorization header requires existence of either a 'X-Amz-Date' or a 'Date' header.")
	}
	for _, layout := range []string{http.TimeFormat, time.RFC1123Z} {
		if t, err := time.Parse(layout, h.Get("Date")); err == nil {
			return t.UTC(), nil
		}
	}
	return parseTime(h.Get("Date"))
}

func parseTime(stamp string) (time.Time, error) {
	t, err := time.Parse(timeLayout, stamp)
	// time.Parse would also take a fraction, which the signature does not cover.
	if err != nil || len(stamp) != len(timeLayout) {
		return time.Time{}, refuse(Incomplete, "Date must be in ISO-8601 'basic format', as in 20260102T150405Z.")
	}
	return t, nil
}

// parseExpires gives a URL with no X-Amz-Expires, which is what the Go SDK's STS
// presigner makes, the life of a signed header.
func parseExpires(values []string) (time.Duration, error) {
	if len(values) == 0 {
		return maxSkew, nil
	}
	seconds, err := strconv.ParseUint(values[0], 10, 32)
	expires := time.Duration(seconds) * time.Second
	if err != nil || len(values) > 1 || expires > maxExpires {
		return 0, refuse(Incomplete, "X-Amz-Expires must be one number of seconds, from 0 to %d.", maxExpires/time.Second)
	}
	return expires, nil
}

func (s *Signature) setScope(credential, signedHeaders string) error {
	parts := strings.Split(credential, "/")
	if len(parts) != 5 || slices.Contains(parts, "") {
		return refuse(Incomplete, "Credential must have exactly 5 slash-delimited elements, e.g. keyid/date/region/service/term.")
	}
	if parts[4] != terminator {
		return refuse(Incomplete, "Credential should be scoped with a valid terminator: '%s'.", terminator)
	}
	s.AccessKeyID, s.scopeDate, s.Region, s.Service = parts[0], parts[1], parts[2], parts[3]

	s.SignedHeaders = strings.Split(signedHeaders, ";")
	for i, name := range s.SignedHeaders {
		if name == "" || name != strings.ToLower(name) || (i > 0 && name <= s.SignedHeaders[i-1]) {
			return refuse(Incomplete, "SignedHeaders must be in lower case and sorted, with each header once.")
		}
	}
	if !slices.Contains(s.SignedHeaders, "host") {
		return refuse(Incomplete, "'Host' must be a 'SignedHeader' in the AWS Authorization.")
	}
	return nil
}
