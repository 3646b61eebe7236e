package ekstoken

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const (
	regional = "https://sts.us-east-1.amazonaws.com"
	own      = "slipway.test:4566"
)

var (
	signedAt = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	creds    = aws.Credentials{AccessKeyID: "ASIATEST", SecretAccessKey: "test-secret", SessionToken: "test-session+/="}
)

func isOwn(host string) bool { return host == own }

func makeToken(t testing.TB, endpoint, cluster string, at time.Time) string {
	t.Helper()
	token, err := Make(t.Context(), creds, "us-east-1", endpoint, cluster, at)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func wrap(url string) string { return prefix + base64.RawURLEncoding.EncodeToString([]byte(url)) }

func check(token string, now time.Time) error {
	parsed, err := Parse(token, "demo", isOwn, now)
	if err != nil {
		return err
	}
	return parsed.Verify(creds.SecretAccessKey)
}

func TestAcceptsEverySTSHostAndThisServer(t *testing.T) {
	for _, endpoint := range []string{
		regional, regional + ":443", "https://sts.amazonaws.com/", "https://sts-fips.us-west-2.amazonaws.com",
		"https://sts.ap-southeast-2.api.aws", "https://sts-fips.us-east-2.api.aws", "http://" + own, "https://" + own,
	} {
		token := makeToken(t, endpoint, "demo", signedAt)
		for _, now := range []time.Time{signedAt.Add(-maxAhead), signedAt.Add(Lifetime)} {
			if err := check(token, now); err != nil {
				t.Errorf("%s at %v: %v", endpoint, now, err)
			}
		}
	}
}

func TestParseNamesTheSigner(t *testing.T) {
	got, err := Parse(makeToken(t, regional, "demo", signedAt), "demo", isOwn, signedAt)
	if err != nil {
		t.Fatal(err)
	}
	if got.AccessKeyID != creds.AccessKeyID || got.SessionToken != creds.SessionToken || !got.SignedAt.Equal(signedAt) {
		t.Errorf("got %+v", got)
	}
	if e, ok := errors.AsType[*Error](got.Verify("other")); !ok || e.Reason != BadSignature {
		t.Errorf("the wrong secret gave %v", e)
	}
}

// This is how aws-iam-authenticator and Terraform make a token.
func TestAcceptsTheSTSPresigner(t *testing.T) {
	client := sts.New(sts.Options{Region: "us-east-1", Credentials: credentials.StaticCredentialsProvider{Value: creds}})
	for _, expires := range []string{"0", "60", "900"} {
		signed, err := sts.NewPresignClient(client).PresignGetCallerIdentity(t.Context(), nil, sts.WithPresignClientFromClientOptions(
			sts.WithAPIOptions(smithyhttp.SetHeaderValue(clusterHeader, "demo"), smithyhttp.SetHeaderValue("X-Amz-Expires", expires))))
		if err != nil {
			t.Fatal(err)
		}
		if err := check(wrap(signed.URL), time.Now().Add(5*time.Minute)); err != nil {
			t.Errorf("X-Amz-Expires=%s: %v", expires, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	good := makeToken(t, regional, "demo", signedAt)
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(good, prefix))
	if err != nil {
		t.Fatal(err)
	}
	url := string(raw)
	edit := func(old, replacement string) string { return wrap(strings.Replace(url, old, replacement, 1)) }
	for name, c := range map[string]struct {
		token string
		want  Reason
	}{
		"oversized":           {good + strings.Repeat("A", maxSize), Oversized},
		"no prefix":           {strings.TrimPrefix(good, prefix), NotEKSToken},
		"padded":              {good + "=", Malformed},
		"line break":          {good[:40] + "\n" + good[40:], Malformed},
		"not a URL":           {wrap("\x00"), Malformed},
		"user in the URL":     {edit("https://", "https://a@"), Malformed},
		"fragment":            {wrap(url + "#a"), Malformed},
		"path":                {edit("/?", "/a?"), Malformed},
		"broken query":        {wrap(url + "&%zz"), Malformed},
		"bad date":            {edit("T030405Z", ""), Malformed},
		"long expiry":         {edit("Expires=60", "Expires=901"), Malformed},
		"foreign host":        {makeToken(t, "https://sts.example.com", "demo", signedAt), ForeignHost},
		"host with a suffix":  {makeToken(t, regional+".example.com", "demo", signedAt), ForeignHost},
		"bucket named sts":    {makeToken(t, "https://sts.s3-external-1.amazonaws.com", "demo", signedAt), ForeignHost},
		"other partition":     {makeToken(t, "https://sts.us-gov-west-1.amazonaws.com", "demo", signedAt), ForeignHost},
		"other port":          {makeToken(t, "http://slipway.test:1", "demo", signedAt), ForeignHost},
		"http to STS":         {edit("https:", "http:"), PlainHTTP},
		"unknown key":         {wrap(url + "&Extra=1"), UnknownParameter},
		"misspelt key":        {edit("Version=", "version="), UnknownParameter},
		"duplicate key":       {wrap(url + "&Action=GetCallerIdentity"), DuplicateParameter},
		"duplicate, any case": {wrap(url + "&x-amz-credential=a"), DuplicateParameter},
		"cut in a byte":       {good[:len(prefix)+101], Truncated},
		"cut in the query":    {wrap(url[:strings.Index(url, "&X-Amz-Date")]), Truncated},
		"cut in signature":    {wrap(url[:len(url)-1]), Truncated},
		"other action":        {edit(action, "GetSessionToken"), WrongAction},
		"other version":       {edit(apiVersion, "2000-01-01"), WrongAction},
		"other service":       {edit("%2Fsts%2F", "%2Fiam%2F"), WrongAction},
		"cluster not signed":  {edit("%3B"+clusterHeader, ""), ClusterNotSigned},
		"future":              {makeToken(t, regional, "demo", signedAt.Add(maxAhead+time.Second)), FutureDated},
		"expired":             {makeToken(t, regional, "demo", signedAt.Add(-Lifetime-time.Second)), Expired},
		"other cluster":       {makeToken(t, regional, "prod", signedAt), BadSignature},
		"redated":             {edit("T030405Z", "T030406Z"), BadSignature},
	} {
		err := check(c.token, signedAt)
		if e, ok := errors.AsType[*Error](err); !ok || e.Reason != c.want {
			t.Errorf("%s: got %#v, want %s", name, err, c.want)
		} else if strings.Contains(e.Message, "test-se") || strings.Contains(e.Message, url[len(url)-32:len(url)-16]) {
			t.Errorf("%s: %q gives away part of the token", name, e.Message)
		}
	}
}

func TestTheOrderOfParameters(t *testing.T) {
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(makeToken(t, regional, "demo", signedAt), prefix))
	if err != nil {
		t.Fatal(err)
	}
	address, query, _ := strings.Cut(string(raw), "?")
	pairs := strings.Split(query, "&")
	for order, want := range map[string]Reason{
		"Action Version Algorithm Credential Date Expires SignedHeaders Token Signature": "",
		"Action Version Algorithm Credential Date Expires SignedHeaders Signature Token": "",
		"Action Version Algorithm Credential Date Expires Token Signature SignedHeaders": "",
		"Version Action Token Algorithm Date SignedHeaders Expires Credential Signature": "",
		"Signature SignedHeaders Token Expires Date Credential Algorithm Version Action": Reordered,
		"Version Algorithm Credential Date Expires Token SignedHeaders Signature Action": Reordered,
	} {
		var ordered []string
		for name := range strings.FieldsSeq(order) {
			ordered = append(ordered, pairs[slices.IndexFunc(pairs, func(pair string) bool { return strings.Contains(pair, name+"=") })])
		}
		var got Reason
		if e, ok := errors.AsType[*Error](check(wrap(address+"?"+strings.Join(ordered, "&")), signedAt)); ok {
			got = e.Reason
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", order, got, want)
		}
	}
}

func TestNoPrefixOfATokenPasses(t *testing.T) {
	token := makeToken(t, regional, "demo", signedAt)
	for i := range len(token) {
		if check(token[:i], signedAt) == nil {
			t.Errorf("the first %d of %d bytes passed", i, len(token))
		}
	}
}

func TestMakeRefusesABadEndpoint(t *testing.T) {
	for _, endpoint := range []string{"", "sts.amazonaws.com", regional + "/path", "http://["} {
		if _, err := Make(t.Context(), creds, "us-east-1", endpoint, "demo", signedAt); err == nil {
			t.Errorf("%q was accepted", endpoint)
		}
	}
}

func TestExecCredential(t *testing.T) {
	const want = `{"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/v1beta1","spec":{},` +
		`"status":{"expirationTimestamp":"2026-01-02T03:04:05Z","token":"t"}}`
	if got := ExecCredential("t", signedAt.In(time.FixedZone("", 3600))); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func FuzzParse(f *testing.F) {
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(makeToken(f, regional, "demo", signedAt), prefix))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(raw))
	f.Fuzz(func(t *testing.T, url string) {
		token, err := Parse(wrap(url), "demo", isOwn, signedAt)
		if err == nil {
			err = token.Verify("a secret that signed nothing")
		}
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}
