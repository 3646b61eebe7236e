package s3

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

func FuzzParseRange(f *testing.F) {
	for _, seed := range []string{"", "bytes=0-", "bytes=-0", "bytes=-5", "bytes=3-2", "bytes=0-9223372036854775807", "bytes=99-", "bytes=1-2,4-5"} {
		f.Add(seed, uint32(10))
		f.Add(seed, uint32(0))
	}
	f.Fuzz(func(t *testing.T, header string, size uint32) {
		got, partial, err := parseRange(header, int64(size))
		if err == nil && (got.start < 0 || got.length < 0 || got.start+got.length > int64(size) || !partial && got.length != int64(size)) {
			t.Errorf("%q of %d bytes is %+v", header, size, got)
		}
	})
}

func FuzzLocate(f *testing.F) {
	for _, host := range []string{"127.0.0.1:4566", "LocalHost", "s3.localhost", "b.s3.localhost:1", "a.b.s3.us-east-1.amazonaws.com", "[::1]:80"} {
		f.Add(host, "/x/../y")
	}
	f.Fuzz(func(t *testing.T, host, path string) {
		bucket, key := locate(host, path, []string{"localhost"})
		if !strings.HasSuffix(path, key) || !strings.Contains(strings.ToLower(host)+path, bucket) {
			t.Errorf("%q and %q name %q in %q", host, path, key, bucket)
		}
	})
}

// FuzzDocuments reads a text as each body that S3 parses.
func FuzzDocuments(f *testing.F) {
	f.Add(`<Delete><Quiet>true</Quiet><Object><Key>a&amp;b</Key><VersionId>1</VersionId></Object></Delete>`)
	f.Add(`<CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>"a"</ETag><ChecksumCRC32>AA==</ChecksumCRC32></Part></CompleteMultipartUpload>`)
	f.Add(`{"Statement":[{"Effect":"Allow","Principal":{"AWS":["*"]},"Action":"s3:*","Resource":"arn:aws:s3:::a/*"},null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var keys deletion
		var parts struct{ Part []namedPart }
		for _, err := range []error{parseXML([]byte(text), &keys), keys.check(), parseXML([]byte(text), &parts), bucket{Name: "a", Policy: text}.checkPolicy()} {
			if _, refusal := errors.AsType[*api.Error](err); err != nil && !refusal {
				t.Errorf("%v is no refusal", err)
			}
		}
	})
}
