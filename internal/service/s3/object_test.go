package s3_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

const mebibyte = 1 << 20

func TestObjectsComeBackAsTheyWereSent(t *testing.T) {
	f := start(t)
	for i, key := range []string{"../../etc/passwd", "a b+c/%2F?é#", "/twice//", strings.Repeat("k", 1024)} {
		data := noise([]int{0, 1, mebibyte, 2*mebibyte + 7}[i])
		if etag := *f.put(key, data).ETag; etag != fmt.Sprintf(`"%x"`, md5.Sum(data)) {
			t.Errorf("the ETag of %q is %s", key, etag)
		}
		f.holds(sdk.GetObjectInput{Key: &key}, data)
	}
	gatewaytest.Refused(t, check.ErrorOf(f.root.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: new(strings.Repeat("k", 1025))})), "KeyTooLongError")
	gatewaytest.Refused(t, check.ErrorOf(f.root.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: new("a\x00")})), "InvalidArgument", "NUL")
	gatewaytest.Refused(t, check.ErrorOf(f.root.GetObject(t.Context(), &sdk.GetObjectInput{Bucket: bucket, Key: new("none")})), "NoSuchKey")
	check.Must(0, f.Journal.Flush(t.Context()))
	if n := f.count("journal"); n != 1 {
		t.Errorf("the journal has %d records, not only CreateBucket's", n)
	}
}

func TestEveryChecksumInAHeaderAndInATrailer(t *testing.T) {
	f, data := start(t), noise(mebibyte+3)
	for _, c := range []*sdk.Client{f.root, f.overTLS()} {
		for _, algorithm := range []types.ChecksumAlgorithm{"CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256", "SHA512"} {
			check.Must(c.PutObject(t.Context(), &sdk.PutObjectInput{
				Bucket: bucket, Key: new("k"), Body: bytes.NewReader(data), ChecksumAlgorithm: algorithm,
				ContentEncoding: new("br"), ContentType: new("text/csv"), Metadata: map[string]string{"owner": "me"},
			}))
			out := f.holds(sdk.GetObjectInput{Key: new("k")}, data)
			checked, _ := sdk.GetChecksumValidationMetadata(out.ResultMetadata)
			if got := fmt.Sprintln(checked.AlgorithmsUsed, *out.ContentEncoding, *out.ContentType, out.Metadata); got != "["+string(algorithm)+"] br text/csv map[owner:me]\n" {
				t.Errorf("with %s: %s", algorithm, got)
			}
		}
	}
}

func TestARefusedWriteLeavesTheOldObjectAndNoChunks(t *testing.T) {
	f, old := start(t), []byte("old")
	f.put("k", old)
	for code, in := range map[string]sdk.PutObjectInput{
		"BadDigest": {ChecksumCRC32: new("AAAAAA==")}, "PreconditionFailed": {IfNoneMatch: new("*")},
	} {
		in.Bucket, in.Key, in.Body = bucket, new("k"), bytes.NewReader(noise(2*mebibyte))
		gatewaytest.Refused(t, check.ErrorOf(f.root.PutObject(t.Context(), &in)), code)
	}
	f.awaitChunks(1)
	f.holds(sdk.GetObjectInput{Key: new("k")}, old)

	check.Must(f.root.DeleteObject(t.Context(), &sdk.DeleteObjectInput{Bucket: bucket, Key: new("k")}))
	f.advance(2 * time.Minute)
	f.awaitChunks(0)
}

func TestAFullDatabaseLosesNoAcknowledgedWrite(t *testing.T) {
	t.Setenv("SLIPWAYTEST_ENGINE", "sqlite")
	f, data := start(t), noise(mebibyte+1)
	f.put("k", data)
	limit := func(pages int) {
		storetest.Write(t, f.DB, func(tx *store.Tx) error {
			return check.ErrorOf(store.Value[int](tx, fmt.Sprint("PRAGMA max_page_count = ", pages)))
		})
	}
	limit(1) // which SQLite raises to the pages in use
	gatewaytest.Refused(t, check.ErrorOf(f.root.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: new("k"), Body: bytes.NewReader(noise(mebibyte - 1))})), "InternalError")
	f.holds(sdk.GetObjectInput{Key: new("k")}, data)
	limit(1 << 20)
	f.put("k", noise(mebibyte-1))
}

func TestRangesAndConditions(t *testing.T) {
	f, data := start(t), noise(2*mebibyte+10)
	etag := f.put("k", data).ETag
	for header, want := range map[string][]byte{
		"bytes=0-0": data[:1], "bytes=1048570-2097155": data[1048570:2097156], "bytes=-4": data[len(data)-4:],
		"bytes=2097152-": data[2*mebibyte:], "bytes=2097160-9999999": data[2097160:], "bytes=5-1": data, "bytes=0-1,4-5": data,
	} {
		f.holds(sdk.GetObjectInput{Key: new("k"), Range: &header, IfMatch: etag}, want)
	}
	for code, in := range map[string]sdk.GetObjectInput{
		"InvalidRange": {Range: new("bytes=2097162-")}, "PreconditionFailed": {IfMatch: new(`"other"`)}, "NotModified": {IfNoneMatch: etag},
	} {
		in.Bucket, in.Key = bucket, new("k")
		gatewaytest.Refused(t, check.ErrorOf(f.root.GetObject(t.Context(), &in)), code)
	}
	if head := check.Must(f.root.HeadObject(t.Context(), &sdk.HeadObjectInput{Bucket: bucket, Key: new("k")})); *head.ContentLength != int64(len(data)) {
		t.Errorf("HeadObject says %d bytes", *head.ContentLength)
	}
}

func TestPresignedURLs(t *testing.T) {
	f := start(t)
	signer := sdk.NewPresignClient(f.root)
	send := func(method, url, header string, status int, words string) {
		t.Helper()
		request := check.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("shared")))
		if header != "" {
			request.Header.Set(header, "1")
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close() //nolint:errcheck // read only
		if text := string(check.Must(io.ReadAll(response.Body))); response.StatusCode != status || !strings.Contains(text, words) {
			t.Errorf("%s: %d %s", method, response.StatusCode, text)
		}
	}
	put := check.Must(signer.PresignPutObject(t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: new("a b")})).URL
	get := check.Must(signer.PresignGetObject(t.Context(), &sdk.GetObjectInput{Bucket: bucket, Key: new("a b")})).URL
	send(http.MethodPut, put, "X-Amz-Meta-Extra", http.StatusForbidden, "not signed")
	send(http.MethodPut, put, "", http.StatusOK, "")
	send(http.MethodGet, get, "", http.StatusOK, "shared")
	send(http.MethodDelete, get, "", http.StatusForbidden, "SignatureDoesNotMatch")
}

func TestVirtualHostedAddresses(t *testing.T) {
	f := start(t)
	hosted := client(f.Root(t), func(o *sdk.Options) {
		o.BaseEndpoint = new("http://localhost")
		o.HTTPClient = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != "things.localhost:80" {
				return nil, fmt.Errorf("the SDK asked for %s", address)
			}
			return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(f.URL, "http://"))
		}}}
	})
	check.Must(hosted.PutObject(t.Context(), &sdk.PutObjectInput{Bucket: bucket, Key: new("dir/k"), Body: strings.NewReader("hosted")}))
	f.holds(sdk.GetObjectInput{Key: new("dir/k")}, []byte("hosted"))
}

func TestMultipartUploads(t *testing.T) {
	f, data := start(t), noise(5*mebibyte+1234)
	for _, algorithm := range []types.ChecksumAlgorithm{"CRC64NVME", "CRC32", "SHA256"} {
		kind := map[types.ChecksumAlgorithm]types.ChecksumType{"CRC32": types.ChecksumTypeFullObject}[algorithm]
		id := check.Must(f.root.CreateMultipartUpload(t.Context(), &sdk.CreateMultipartUploadInput{Bucket: bucket, Key: new("k"), ChecksumAlgorithm: algorithm, ChecksumType: kind})).UploadId
		send := func(number int32, data []byte) types.CompletedPart {
			out := check.Must(f.root.UploadPart(t.Context(), &sdk.UploadPartInput{
				Bucket: bucket, Key: new("k"), UploadId: id, PartNumber: &number, Body: bytes.NewReader(data), ChecksumAlgorithm: algorithm,
			}))
			return types.CompletedPart{PartNumber: &number, ETag: out.ETag, ChecksumSHA256: out.ChecksumSHA256}
		}
		complete := func(parts ...types.CompletedPart) error {
			return check.ErrorOf(f.root.CompleteMultipartUpload(t.Context(), &sdk.CompleteMultipartUploadInput{
				Bucket: bucket, Key: new("k"), UploadId: id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			}))
		}
		small, last := send(1, data[:9]), send(3, data[5*mebibyte+1:])
		gatewaytest.Refused(t, complete(small, last), "EntityTooSmall")
		first := send(1, data[:5*mebibyte+1])
		send(2, data[:1])
		gatewaytest.Refused(t, complete(small, last), "InvalidPart")
		gatewaytest.Refused(t, complete(first, first), "InvalidPartOrder")
		check.Must(0, complete(first, last))
		gatewaytest.Refused(t, complete(first, last), "NoSuchUpload")

		out := f.holds(sdk.GetObjectInput{Key: new("k")}, data)
		checked, _ := sdk.GetChecksumValidationMetadata(out.ResultMetadata)
		if !strings.HasSuffix(*out.ETag, `-2"`) || (algorithm == "SHA256") != (len(checked.AlgorithmsUsed) == 0) {
			t.Errorf("with %s the ETag is %s, and the SDK checked %v", algorithm, *out.ETag, checked.AlgorithmsUsed)
		}
		f.holds(sdk.GetObjectInput{Key: new("k"), Range: new("bytes=5242879-5242890")}, data[5242879:5242891])
	}
	f.advance(2 * time.Minute)
	f.awaitChunks(7)
}
