package ekstoken

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
)

const (
	maxSize = 4096
	// maxAhead allows for a client whose clock runs fast.
	maxAhead = 5 * time.Minute
)

// Reason is the rule that a refused token broke.
type Reason string

// The reasons for refusing a token, in the order in which they are checked.
const (
	Oversized          Reason = "oversized"
	NotEKSToken        Reason = "not-an-eks-token"
	Malformed          Reason = "malformed"
	ForeignHost        Reason = "foreign-host"
	PlainHTTP          Reason = "plain-http"
	UnknownParameter   Reason = "unknown-parameter"
	DuplicateParameter Reason = "duplicate-parameter"
	Truncated          Reason = "truncated"
	Reordered          Reason = "reordered"
	WrongAction        Reason = "wrong-action"
	ClusterNotSigned   Reason = "cluster-not-signed"
	FutureDated        Reason = "future-dated"
	Expired            Reason = "expired"
	// BadSignature also covers a token for another cluster: a token signs the
	// name without carrying it, so the two look alike.
	BadSignature Reason = "bad-signature"
)

// Error is a refused token. Its message is safe to store and to show.
type Error struct {
	Reason  Reason
	Message string
}

func (e *Error) Error() string { return e.Message }

func refuse(reason Reason, format string, args ...any) error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Token is a well-formed, unexpired token. It proves nothing until Verify passes.
type Token struct {
	AccessKeyID, SessionToken string
	SignedAt                  time.Time

	signature *sigv4.Signature
	request   *http.Request
}

// Parse checks everything about a token for the cluster that needs no secret.
// ownHost says whether a URL's host, with its port if it has one, is this
// server. The error is an *Error.
func Parse(token, cluster string, ownHost func(host string) bool, now time.Time) (*Token, error) {
	u, err := decode(token)
	if err != nil {
		return nil, err
	}
	if err := checkHost(u, ownHost); err != nil {
		return nil, err
	}
	if err := checkQuery(u.RawQuery); err != nil {
		return nil, err
	}
	r := &http.Request{Method: http.MethodGet, URL: u, Host: signedHost(u), Header: http.Header{}}
	r.Header.Set(clusterHeader, cluster)
	sig, err := sigv4.Parse(r)
	if err != nil {
		return nil, refuse(Malformed, "the token's signature cannot be read: %v", err)
	}
	if err := checkSignature(sig, now); err != nil {
		return nil, err
	}
	return &Token{AccessKeyID: sig.AccessKeyID, SessionToken: sig.SessionToken, SignedAt: sig.Time, signature: sig, request: r}, nil
}

// Verify checks that the holder of secret signed the token for the cluster
// given to Parse. The error is an *Error.
func (t *Token) Verify(secret string) error {
	if t.signature.Verify(t.request, nil, secret) != nil {
		return refuse(BadSignature, "the token was not signed for cluster %q: it is for another cluster, was made with the wrong secret key, or was altered",
			t.request.Header.Get(clusterHeader))
	}
	return nil
}

func decode(token string) (*url.URL, error) {
	if len(token) > maxSize {
		return nil, refuse(Oversized, "the token is longer than %d bytes", maxSize)
	}
	encoded, ok := strings.CutPrefix(token, prefix)
	if !ok {
		return nil, refuse(NotEKSToken, "the token does not start with %q", prefix)
	}
	if strings.TrimLeft(encoded, base64URLAlphabet) != "" {
		return nil, refuse(Malformed, "the token is not in unpadded URL-safe base64")
	}
	raw, err := base64.RawURLEncoding.Strict().DecodeString(encoded)
	if err != nil {
		return nil, refuse(Truncated, "the token is cut short: its base64 ends in the middle of a byte")
	}
	u, err := url.Parse(string(raw))
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.User != nil || u.Fragment != "" {
		return nil, refuse(Malformed, "the token does not hold a plain HTTP URL")
	}
	if u.Path != "/" && u.Path != "" {
		return nil, refuse(Malformed, "the token's URL has a path other than /")
	}
	return u, nil
}

const base64URLAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

// stsHost matches the global, Regional, FIPS and dual-stack names of STS in the
// aws partition. The Regions of other partitions have other prefixes or a third word.
var stsHost = regexp.MustCompile(
	`^(sts\.amazonaws\.com|sts(-fips)?\.(af|ap|ca|eu|il|me|mx|sa|us)-[a-z]+-[0-9]+\.(amazonaws\.com|api\.aws))$`)

func checkHost(u *url.URL, ownHost func(string) bool) error {
	switch {
	case ownHost(u.Host):
		return nil
	case !stsHost.MatchString(strings.TrimSuffix(u.Host, ":443")):
		return refuse(ForeignHost, "the token is addressed to %.100q, which is neither STS nor this server", u.Host)
	case u.Scheme != "https":
		return refuse(PlainHTTP, "the token is addressed to %s over http, not https", u.Host)
	}
	return nil
}

// signedHost drops the scheme's default port, as signers do.
func signedHost(u *url.URL) string {
	if u.Scheme == "https" {
		return strings.TrimSuffix(u.Host, ":443")
	}
	return strings.TrimSuffix(u.Host, ":80")
}

var (
	requiredParams = []string{"Action", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-SignedHeaders", "X-Amz-Signature"}
	allowedParams  = append([]string{"Version", "X-Amz-Expires", "X-Amz-Security-Token", "X-Amz-User-Agent"}, requiredParams...)
)

func checkQuery(raw string) error {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return refuse(Malformed, "the token's query string is malformed")
	}
	if err := checkNames(query); err != nil {
		return err
	}
	const signatureDigits = 64
	if len(query.Get("X-Amz-Signature")) < signatureDigits {
		return refuse(Truncated, "the token is cut short: its signature is incomplete")
	}
	if err := checkOrder(raw); err != nil {
		return err
	}
	if query.Get("Action") != action || (query.Has("Version") && query.Get("Version") != apiVersion) {
		return refuse(WrongAction, "the token is not for %s of version %s", action, apiVersion)
	}
	return nil
}

func checkNames(query url.Values) error {
	for _, name := range requiredParams {
		if !query.Has(name) {
			return refuse(Truncated, "the token is cut short: it has no %s", name)
		}
	}
	seen := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		i := slices.IndexFunc(allowedParams, func(allowed string) bool { return strings.EqualFold(allowed, name) })
		if i < 0 {
			return refuse(UnknownParameter, "the token has the unknown parameter %.40q", name)
		}
		known := allowedParams[i]
		if seen[known] += len(query[name]); seen[known] > 1 {
			return refuse(DuplicateParameter, "the token has more than one %s", known)
		}
		if !query.Has(known) {
			return refuse(UnknownParameter, "the token misspells %s as %q", known, name)
		}
	}
	return nil
}

// beforeSignature precede the signature whether a signer appends it or sorts the whole query.
var beforeSignature = []string{"Action", "Version", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires"}

// checkOrder refuses only an order that no signer writes. The signature does not cover the order, and
// clients differ in it: the AWS CLI puts the session token after the signed headers, Go before them,
// and Kubernetes' Java client puts Version before Action.
func checkOrder(rawQuery string) error {
	signed := false
	for pair := range strings.SplitSeq(rawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if signed && slices.Contains(beforeSignature, name) {
			return refuse(Reordered, "the token's parameters have been re-ordered: its signature comes before %s", name)
		}
		signed = signed || name == "X-Amz-Signature"
	}
	return nil
}

func checkSignature(sig *sigv4.Signature, now time.Time) error {
	signedAt := sig.Time.Format(time.RFC3339)
	switch {
	case sig.Service != "sts":
		return refuse(WrongAction, "the token is signed for the service %.40q, not sts", sig.Service)
	case sig.Expires > Lifetime:
		return refuse(Malformed, "the token's X-Amz-Expires is over %d", Lifetime/time.Second)
	case !slices.Contains(sig.SignedHeaders, clusterHeader):
		return refuse(ClusterNotSigned, "the token does not sign a cluster's name in %s", clusterHeader)
	case sig.Time.After(now.Add(maxAhead)):
		return refuse(FutureDated, "the token is dated %s, in the future; check the client's clock", signedAt)
	case now.After(sig.Time.Add(Lifetime)):
		return refuse(Expired, "the token has expired: it was signed at %s and lasts %d minutes", signedAt, Lifetime/time.Minute)
	}
	return nil
}
