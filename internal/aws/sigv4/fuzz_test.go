package sigv4

import (
	"bufio"
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// FuzzWhatTheSDKSigns sends the SDK's signature through HTTP. It must hold, and for no other body.
func FuzzWhatTheSDKSigns(f *testing.F) {
	f.Add("clusters/a b%2F+é", "name", "a=b&c", " two  spaces ", "{}")
	f.Add("", "", "", "", "")
	f.Fuzz(func(t *testing.T, label, name, value, header, body string) {
		// Go's SDK signs dot segments as they are, and AWS does not. Names that start so are the signature's own.
		if label == "." || label == ".." || strings.HasPrefix(strings.ToLower(name), "x-amz-") || strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
			return
		}
		r, err := http.NewRequest(http.MethodPost, "http://localhost/tags/"+url.PathEscape(label)+"?"+url.Values{name: {value, "a"}, "a": {"b"}}.Encode(), strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		r.Header.Set("X-Note", header)
		if err := v4.NewSigner().SignHTTP(t.Context(), aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, r, hashHex([]byte(body)), "eks", "us-east-1", time.Now()); err != nil {
			t.Fatal(err)
		}
		var sent bytes.Buffer
		if err := r.Write(&sent); err != nil {
			t.Fatal(err)
		}
		if r, err = http.ReadRequest(bufio.NewReader(&sent)); err != nil {
			t.Fatal(err)
		}
		s, err := Parse(r)
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Verify(r, []byte(body), "secret"); err != nil {
			t.Errorf("%s is refused: %v", r.URL, err)
		}
		if s.Verify(r, []byte(body+" "), "secret") == nil {
			t.Errorf("%s holds for another body", r.URL)
		}
	})
}
