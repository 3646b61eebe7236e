package sigv4

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

var (
	signedAt = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	creds    = aws.Credentials{AccessKeyID: "AKIDTEST", SecretAccessKey: "test-secret", SessionToken: "test-session+/="}
)

type call struct {
	target    string
	header    http.Header
	body      string
	presigned bool
}

// signed signs the call with the SDK and returns it as a server would read it.
func (c call) signed(t testing.TB) *http.Request {
	t.Helper()
	r, err := http.NewRequest(http.MethodPost, "http://slipway.test:4566"+c.target, strings.NewReader(c.body))
	check.OK(t, err)
	if c.header != nil {
		r.Header = c.header.Clone()
	}
	if c.presigned {
		var signedURL string
		signedURL, r.Header, err = v4.NewSigner().PresignHTTP(t.Context(), creds, r, hashHex([]byte(c.body)), "eks", "eu-west-1", signedAt)
		check.OK(t, err)
		r.URL, err = url.Parse(signedURL)
	} else {
		err = v4.NewSigner().SignHTTP(t.Context(), creds, r, hashHex([]byte(c.body)), "eks", "eu-west-1", signedAt)
	}
	check.OK(t, err)
	var sent bytes.Buffer
	check.OK(t, r.Write(&sent))
	r, err = http.ReadRequest(bufio.NewReader(&sent))
	check.OK(t, err)
	return r
}

func verify(r *http.Request, body string) error {
	s, err := Parse(r)
	if err != nil {
		return err
	}
	return s.Verify(r, []byte(body), creds.SecretAccessKey)
}

func wantRefusal(t *testing.T, err error, kind ErrorKind, message string) {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Kind != kind || !strings.Contains(e.Message, message) {
		t.Fatalf("got %#v, want kind %d and %q", err, kind, message)
	}
	if strings.Contains(e.Message, "test-se") {
		t.Errorf("%q gives away a secret", e.Message)
	}
}

func TestAcceptsWhatTheSDKSigns(t *testing.T) {
	for _, c := range []call{
		{target: ""},
		{target: "/", body: "Action=GetCallerIdentity"},
		{target: "/tags/arn%3Aaws%3Aeks%3A%3A%3Acluster%2Fa%2520b"},
		{target: "/a:b/c+d/é/~/"},
		{target: "/a//b/../c"},
		{target: "/?b=2&b=1&a&a-b=&a%3A=+%2B&a0=%E2%82%AC&=x"},
		{target: "/", header: http.Header{"X-Amz-Meta": {"b  c ", "a"}, "Other": {"x\ty", ""}}},
		{target: "/", body: "x", header: http.Header{"X-Amz-Content-Sha256": {hashHex([]byte("x"))}}},
	} {
		for _, c.presigned = range []bool{false, true} {
			r := c.signed(t)
			if err := verify(r, c.body); err != nil {
				t.Fatalf("%+v: %v", c, err)
			}
			s, _ := Parse(r)
			if s.AccessKeyID != creds.AccessKeyID || s.SessionToken != creds.SessionToken || s.Region != "eu-west-1" ||
				s.Service != "eks" || !s.Time.Equal(signedAt) || s.Presigned != c.presigned {
				t.Errorf("%+v: parsed as %+v", c, s)
			}
		}
	}
}

func TestAnyCallVerifiesUntilItIsChanged(t *testing.T) {
	generator := rapid.Custom(func(t *rapid.T) call {
		var target string
		for _, segment := range rapid.SliceOfN(rapid.String(), 1, 4).Draw(t, "path") {
			target += "/" + url.PathEscape(segment)
		}
		query := url.Values(rapid.MapOf(rapid.String(), rapid.SliceOfN(rapid.String(), 1, 3)).Draw(t, "query"))
		return call{
			target:    target + "?" + query.Encode(),
			header:    http.Header{"Test": rapid.SliceOfN(rapid.StringMatching(`[ -~]*`), 1, 3).Draw(t, "header")},
			body:      rapid.String().Draw(t, "body"),
			presigned: rapid.Bool().Draw(t, "presigned"),
		}
	})
	changes := []func(r *http.Request){
		func(r *http.Request) { r.Method = http.MethodDelete },
		func(r *http.Request) { r.Host = "other.test" },
		func(r *http.Request) { r.URL.Path, r.URL.RawPath = r.URL.Path+"x", r.URL.RawPath+"x" },
		func(r *http.Request) { r.URL.RawQuery += "&extra" },
		func(r *http.Request) { r.Header.Add("Test", "x") },
	}
	for seed := range 200 {
		c := generator.Example(seed)
		if err := verify(c.signed(t), c.body); err != nil {
			t.Fatalf("%+v: %v", c, err)
		}
		wantRefusal(t, verify(c.signed(t), c.body+"x"), Mismatch, "does not match")
		for _, change := range changes {
			r := c.signed(t)
			change(r)
			wantRefusal(t, verify(r, c.body), Mismatch, "does not match")
		}
	}
}

func TestWrongSecret(t *testing.T) {
	r := call{}.signed(t)
	s, err := Parse(r)
	check.OK(t, err)
	wantRefusal(t, s.Verify(r, nil, "other"), Mismatch, "Check your AWS Secret Access Key")
}

// botocore follows the specification where the Go SDK does not.
func TestAcceptsTheSpecifiedCanonicalForm(t *testing.T) {
	r := call{target: "/a//b/./c/?a0=&a%3A="}.signed(t)
	s, err := Parse(r)
	check.OK(t, err)
	s.digest = s.sign(s.canonicalRequest(r, "/a/b/c/", "a%3A=&a0=", hashHex(nil)), creds.SecretAccessKey)
	check.OK(t, s.Verify(r, nil, creds.SecretAccessKey))
}

func TestRefusals(t *testing.T) {
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	edit := func(old, replacement string) func(*http.Request) {
		return func(r *http.Request) {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, old, replacement, 1)
			for i, v := range r.Header["Authorization"] {
				r.Header["Authorization"][i] = strings.Replace(v, old, replacement, 1)
			}
		}
	}
	for _, c := range []struct {
		presigned bool
		change    func(*http.Request)
		kind      ErrorKind
		message   string
	}{
		{false, header("Authorization", "Bearer test-secret"), Incomplete, "must use the algorithm"},
		{false, edit("Signature=", "Sig="), Incomplete, "requires 'Signature' parameter"},
		{false, edit("Signature=", "Signature=a, Signature="), Incomplete, "more than one 'Signature'"},
		{false, edit("AKID", strings.Repeat("A", maxPart)), Incomplete, "of over 2048 bytes"},
		{false, edit("/eks/", "/"), Incomplete, "exactly 5 slash-delimited"},
		{false, edit("aws4_request", "aws5_request"), Incomplete, "valid terminator"},
		{false, edit("host;", ""), Incomplete, "'Host' must be a 'SignedHeader'"},
		{false, edit("host;", "host;host;"), Incomplete, "each header once"},
		{false, edit("/20260102/", "/20260101/"), Mismatch, "Date in Credential scope"},
		{false, edit("/eks/", "/iam/"), Mismatch, "signature we calculated"},
		{false, edit("a=1", "a=%zz"), Incomplete, "query string is malformed"},
		{false, header("X-Amz-Date", ""), Incomplete, "either a 'X-Amz-Date' or a 'Date'"},
		{false, header("X-Amz-Date", "20260102T030405.5Z"), Incomplete, "basic format"},
		{false, header("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD"), Mismatch, "x-amz-content-sha256"},
		{false, header("X-Amz-Security-Token", "other"), Mismatch, "signature we calculated"},
		{true, header("Authorization", "x"), Incomplete, "Only one signature"},
		{true, edit("HMAC", "ECDSA"), Incomplete, "X-Amz-Algorithm must be"},
		{true, edit("X-Amz-Date", "Date"), Incomplete, "requires 'X-Amz-Date'"},
		{true, edit("a=1", "X-Amz-Expires=604801"), Incomplete, "X-Amz-Expires must be"},
		{true, edit("a=1", "X-Amz-Expires=-1"), Incomplete, "X-Amz-Expires must be"},
		{true, edit("a=1", "X-Amz-Security-Token=x"), Incomplete, "more than once"},
		{true, edit("a=1", "a=1&X-Amz-Expires=9000"), Mismatch, "signature we calculated"},
	} {
		t.Run(c.message, func(t *testing.T) {
			r := call{target: "/?a=1", presigned: c.presigned}.signed(t)
			c.change(r)
			wantRefusal(t, verify(r, ""), c.kind, c.message)
		})
	}
}

func TestUnsigned(t *testing.T) {
	if _, err := Parse(&http.Request{URL: &url.URL{RawQuery: "Action=AssumeRoleWithWebIdentity"}}); !errors.Is(err, ErrUnsigned) {
		t.Errorf("got %v", err)
	}
}

func TestCheckFresh(t *testing.T) {
	for _, c := range []struct {
		call    call
		life    time.Duration
		message string
	}{
		{call{}, 15 * time.Minute, "Signature expired"},
		{call{target: "/?X-Amz-Expires=3600", presigned: true}, time.Hour, "Request has expired"},
		{call{target: "/?X-Amz-Expires=0", presigned: true}, 0, "Request has expired"},
		{call{presigned: true}, 15 * time.Minute, "Request has expired"},
	} {
		s, err := Parse(c.call.signed(t))
		check.OK(t, err)
		check.OK(t, s.CheckFresh(signedAt.Add(c.life)))
		wantRefusal(t, s.CheckFresh(signedAt.Add(c.life+time.Second)), Expired, c.message)
		check.OK(t, s.CheckFresh(signedAt.Add(-15*time.Minute)))
		wantRefusal(t, s.CheckFresh(signedAt.Add(-15*time.Minute-time.Second)), Expired, "not yet current")
	}
}

func FuzzVerify(f *testing.F) {
	for _, presigned := range []bool{false, true} {
		r := call{target: "/a%2Fb?c=d", presigned: presigned}.signed(f)
		f.Add(r.URL.Path, r.URL.RawQuery, r.Header.Get("Authorization"), r.Header.Get("X-Amz-Date"))
	}
	f.Fuzz(func(t *testing.T, path, query, authorization, date string) {
		r := &http.Request{Method: http.MethodPost, URL: &url.URL{Path: path, RawQuery: query}, Header: http.Header{"X-Amz-Date": {date}}}
		if authorization != "" {
			r.Header.Set("Authorization", authorization)
		}
		s, err := Parse(r)
		if err == nil {
			err = s.Verify(r, nil, "a secret that signed nothing")
		}
		if _, ok := errors.AsType[*Error](err); !ok && !errors.Is(err, ErrUnsigned) {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}
