package sigv4

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

const unsignedChunks = "STREAMING-UNSIGNED-PAYLOAD-TRAILER"

// readPayload uses the key and the time of the examples in S3's API reference.
func readPayload(claimed, seed, body string, length int) (string, *Payload, error) {
	s := &Signature{Region: "us-east-1", Service: S3, Time: time.Date(2013, 5, 24, 0, 0, 0, 0, time.UTC), scopeDate: "20130524", digest: seed}
	p, err := s.OpenPayload(http.Header{"X-Amz-Decoded-Content-Length": {strconv.Itoa(length)}}, claimed, strings.NewReader(body), "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")
	if err != nil {
		return "", nil, err
	}
	data, err := io.ReadAll(p)
	return string(data), p, err
}

func TestSignedChunksOfAWSsExamples(t *testing.T) {
	chunks := func(first, second, last string) string {
		return "10000;chunk-signature=" + first + "\r\n" + strings.Repeat("a", 65536) + "\r\n400;chunk-signature=" + second + "\r\n" +
			strings.Repeat("a", 1024) + "\r\n0;chunk-signature=" + last + "\r\n"
	}
	for _, c := range []struct{ claimed, seed, body, checksum string }{
		{
			"STREAMING-AWS4-HMAC-SHA256-PAYLOAD", "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9",
			chunks("ad80c730a21e5b8d04586a2213dd63b9a0e99e0e2307b0ade35a65485a288648", "0055627c9e194cb4542bae2aa5492e3c1575bbb81b612b7d234b86a503ef5497",
				"b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9") + "\r\n", "",
		},
		{
			"STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER", "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e",
			chunks("b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2", "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7",
				"2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992") +
				"x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435\r\n\r\n", "sOO8/Q==",
		},
	} {
		data, p, err := readPayload(c.claimed, c.seed, c.body, 66560)
		if err != nil || data != strings.Repeat("a", 66560) || p.Trailer.Get("X-Amz-Checksum-Crc32c") != c.checksum {
			t.Fatalf("%s: %d bytes, %v", c.claimed, len(data), err)
		}
		for _, changed := range []string{strings.Replace(c.body, "aaaa", "aaab", 1), strings.Replace(c.body+"x\r\n", "sOO8", "sOO9", 1), c.body[:66000]} {
			if _, _, err := readPayload(c.claimed, c.seed, changed, 66560); err == nil {
				t.Errorf("%s: a changed body passed", c.claimed)
			}
		}
	}
}

func TestABodyMustHaveItsSignedHash(t *testing.T) {
	if data, _, err := readPayload(hashHex([]byte("one")), "", "one", 0); err != nil || data != "one" {
		t.Errorf("got %q, %v", data, err)
	}
	_, _, err := readPayload(hashHex([]byte("one")), "", "two", 0)
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Kind != BadPayload {
		t.Errorf("got %v", err)
	}
}

// FuzzSignedChunks changes a body whose chunks are signed. It may then be refused, and never be read as another.
func FuzzSignedChunks(f *testing.F) {
	const claimed, seed, want = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD", "seed", "first second"
	key := []byte("AWS4wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY")
	sign := func(text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	scope := []string{"20130524", "us-east-1", "s3", "aws4_request"}
	for _, part := range scope {
		key = sign(part)
	}
	sound, previous := "", seed
	for _, chunk := range []string{"first ", "second", ""} {
		previous = fmt.Sprintf("%x", sign(strings.Join([]string{
			"AWS4-HMAC-SHA256-PAYLOAD", "20130524T000000Z", strings.Join(scope, "/"), previous, hashHex(nil), hashHex([]byte(chunk)),
		}, "\n")))
		sound += fmt.Sprintf("%x;chunk-signature=%s\r\n%s\r\n", len(chunk), previous, chunk)
	}
	f.Add(sound, len(want))
	f.Add(sound, 6)
	f.Add(sound[:strings.Index(sound, "\r\n6;")+2], 6)
	f.Fuzz(func(t *testing.T, body string, length int) {
		data, _, err := readPayload(claimed, seed, body, length)
		if _, refused := errors.AsType[*Error](err); !refused && (err != nil || data != want) || body == sound && length == len(want) && err != nil {
			t.Errorf("%q gives %q and %v", body, data, err)
		}
	})
}

func FuzzPayload(f *testing.F) {
	for _, seed := range []string{"3\r\nabc\r\n0\r\nx-amz-checksum-crc32:AA==\r\n\r\n", "3\r\nabcd\r\n0\r\n\r\n", "2\r\nab\r\n0\r\n\r\n", "3\r\nabc\r\n", "7fffffffffffffff\r\n", "-1\r\n", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		data, _, err := readPayload(unsignedChunks, "", body, 3)
		if _, refused := errors.AsType[*Error](err); !refused && (err != nil || len(data) != 3) {
			t.Errorf("%q gives %q and %v", body, data, err)
		}
	})
}
