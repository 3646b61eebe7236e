package server

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

const (
	s3Policy = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{"Service":"cloudtrail.amazonaws.com"},"Action":"s3:*","Resource":["arn:aws:s3:::$bucket","arn:aws:s3:::$bucket/*"]}}`
	s3Tags   = `<Tagging><TagSet><Tag><Key>a</Key><Value>$secret</Value></Tag></TagSet></Tagging>`
)

// s3Calls has each operation's method, path and body.
var s3Calls = map[string]string{
	"ListBuckets": "GET /", "CreateBucket": "PUT /$bucket", "HeadBucket": "HEAD /$bucket", "DeleteBucket": "DELETE /$bucket",
	"GetBucketLocation": "GET /$bucket?location", "ListObjects": "GET /$bucket", "ListObjectsV2": "GET /$bucket?list-type=2",
	"GetBucketPolicy": "GET /$bucket?policy", "PutBucketPolicy": "PUT /$bucket?policy " + s3Policy, "DeleteBucketPolicy": "DELETE /$bucket?policy",
	"GetBucketTagging": "GET /$bucket?tagging", "PutBucketTagging": "PUT /$bucket?tagging " + s3Tags, "DeleteBucketTagging": "DELETE /$bucket?tagging",
	"PutObject": "PUT /$bucket/a $secret", "GetObject": "GET /$bucket/a", "HeadObject": "HEAD /$bucket/a", "DeleteObject": "DELETE /$bucket/a",
	"DeleteObjects":           "POST /$bucket?delete <Delete><Object><Key>a</Key></Object></Delete>",
	"CreateMultipartUpload":   "POST /$bucket/b?uploads",
	"UploadPart":              "PUT /$bucket/b?uploadId=$upload&partNumber=1 part",
	"AbortMultipartUpload":    "DELETE /$bucket/b?uploadId=$upload",
	"CompleteMultipartUpload": fmt.Sprintf("POST /$bucket/b?uploadId=$upload <CompleteMultipartUpload><Part><PartNumber>1</PartNumber><ETag>%x</ETag></Part></CompleteMultipartUpload>", md5.Sum([]byte("part"))),
}

func s3Request(t testing.TB, name string, v values) request {
	parts := append(strings.SplitN(v.expand(s3Calls[name]), " ", 3), "")
	if len(parts) < 3 {
		t.Fatalf("s3Calls lacks %s", name)
	}
	r := request{service: "s3", method: parts[0], target: parts[1], body: []byte(parts[2])}
	if sum := md5.Sum(r.body); len(r.body) > 0 {
		r.header = http.Header{"Content-Md5": {base64.StdEncoding.EncodeToString(sum[:])}}
	}
	return r
}

// s3Succeed makes a call as an account's root user.
func (w *world) s3Succeed(t testing.TB, name string, v values) string {
	status, answer := w.send(t, s3Request(t, name, v), v["$rootKey"], v["$rootSecret"])
	if status >= http.StatusMultipleChoices && !strings.Contains(answer, "BucketNotEmpty") || strings.Contains(answer, "<Error><Key>") {
		t.Fatalf("%s of the owner got %d %s", name, status, answer)
	}
	return answer
}

// walkS3 gives each operation a bucket of its own, as the owner's call cannot be undone.
func (w *world) walkS3(t *testing.T, name string) {
	v := maps.Clone(w.owner)
	v["$bucket"] = "owned-" + strings.ToLower(name)
	for _, step := range []string{"CreateBucket", "PutBucketPolicy", "PutBucketTagging", "PutObject"} {
		w.s3Succeed(t, step, v)
	}
	v["$upload"] = regexp.MustCompile(`<UploadId>(.*)</UploadId>`).FindStringSubmatch(w.s3Succeed(t, "CreateMultipartUpload", v))[1]
	w.s3Succeed(t, "UploadPart", v)

	r := s3Request(t, name, v)
	w.requireRefusal(t, "no signature", r, "", "", unsigned)
	w.requireRefusal(t, "the wrong secret", r, v["$rootKey"], w.stranger["$rootSecret"], misSigned)
	requireDenial := func(what, key, secret string) {
		// DeleteObjects refuses each key by itself.
		status, answer := w.send(t, r, key, secret)
		if !denied.MatchString(answer) || status != http.StatusForbidden && (name != "DeleteObjects" || strings.Contains(answer, "<Deleted>")) {
			t.Errorf("a call with %s got %d %s", what, status, answer)
		}
	}
	requireDenial("no permission", v["$nobodyKey"], v["$nobodySecret"])
	key, secret := w.stranger["$rootKey"], w.stranger["$rootSecret"]
	switch name {
	case "ListBuckets":
		if status, answer := w.send(t, r, key, secret); status != http.StatusOK || strings.Contains(answer, "owned-") || !strings.Contains(w.s3Succeed(t, name, v), v["$bucket"]) {
			t.Errorf("another account got %d %s", status, answer)
		}
	case "CreateBucket":
		w.requireRefusal(t, "another account's key", r, key, secret, regexp.MustCompile(`BucketAlreadyExists`))
	default:
		requireDenial("another account's key", key, secret)
	}
	w.s3Succeed(t, name, v)
}
