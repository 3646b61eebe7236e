package s3_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/metrics"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestBuckets(t *testing.T) {
	f, ctx := start(t), t.Context()
	f.AddAccount(t, otherAccount)
	other := client(f.RootOf(t, otherAccount))
	gatewaytest.Refused(t, check.ErrorOf(other.CreateBucket(ctx, &sdk.CreateBucketInput{Bucket: bucket})), "BucketAlreadyExists")
	for _, name := range []string{"ab", "Upper", "a..b", "10.0.0.1", "xn--a"} {
		gatewaytest.Refused(t, check.ErrorOf(other.CreateBucket(ctx, &sdk.CreateBucketInput{Bucket: &name})), "InvalidBucketName")
	}
	far := &sdk.CreateBucketInput{Bucket: new("far"), CreateBucketConfiguration: &types.CreateBucketConfiguration{
		LocationConstraint: "eu-west-2", Tags: []types.Tag{{Key: new("team"), Value: new("red")}},
	}}
	check.Must(other.CreateBucket(ctx, far))
	gatewaytest.Refused(t, check.ErrorOf(other.CreateBucket(ctx, far)), "BucketAlreadyOwnedByYou")
	listed := check.Must(other.ListBuckets(ctx, nil)).Buckets
	location := check.Must(other.GetBucketLocation(ctx, &sdk.GetBucketLocationInput{Bucket: far.Bucket})).LocationConstraint
	tags := check.Must(other.GetBucketTagging(ctx, &sdk.GetBucketTaggingInput{Bucket: far.Bucket})).TagSet
	if len(listed) != 1 || *listed[0].Name != "far" || location != "eu-west-2" || *tags[0].Value != "red" {
		t.Errorf("got %v in %s with %v", listed, location, tags)
	}

	for _, key := range []string{"team", "AWS:team", "<team>"} {
		tagging := &types.Tagging{TagSet: append(tags, types.Tag{Key: &key, Value: new("")})}
		gatewaytest.Refused(t, check.ErrorOf(other.PutBucketTagging(ctx, &sdk.PutBucketTaggingInput{Bucket: far.Bucket, Tagging: tagging})), "InvalidTag")
	}
	if want := `slipway_requests_total{service="s3",operation="CreateBucket",code="BucketAlreadyExists"}`; !bytes.Contains(metrics.Text(), []byte(want)) {
		t.Errorf("the metrics lack %s", want)
	}

	f.put("k", nil)
	gatewaytest.Refused(t, check.ErrorOf(f.root.DeleteBucket(ctx, &sdk.DeleteBucketInput{Bucket: bucket})), "BucketNotEmpty")
	check.Must(f.root.DeleteObjects(ctx, &sdk.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{Objects: []types.ObjectIdentifier{{Key: new("k")}}}}))
	check.Must(f.root.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{Bucket: bucket, Key: new("open")}))
	check.Must(f.root.DeleteBucket(ctx, &sdk.DeleteBucketInput{Bucket: bucket}))
	gatewaytest.Refused(t, check.ErrorOf(f.root.HeadBucket(ctx, &sdk.HeadBucketInput{Bucket: bucket})), "NotFound")
}

func TestTheRestIsRefusedByName(t *testing.T) {
	f, ctx, key := start(t), t.Context(), new("k")
	for name, err := range map[string]error{
		"GetBucketVersioning":          check.ErrorOf(f.root.GetBucketVersioning(ctx, &sdk.GetBucketVersioningInput{Bucket: bucket})),
		"DeletePublicAccessBlock":      check.ErrorOf(f.root.DeletePublicAccessBlock(ctx, &sdk.DeletePublicAccessBlockInput{Bucket: bucket})),
		"DeleteObjectTagging":          check.ErrorOf(f.root.DeleteObjectTagging(ctx, &sdk.DeleteObjectTaggingInput{Bucket: bucket, Key: key})),
		"CopyObject":                   check.ErrorOf(f.root.CopyObject(ctx, &sdk.CopyObjectInput{Bucket: bucket, Key: key, CopySource: new("things/a")})),
		"versionId":                    check.ErrorOf(f.root.GetObject(ctx, &sdk.GetObjectInput{Bucket: bucket, Key: key, VersionId: new("1")})),
		"x-amz-server-side-encryption": check.ErrorOf(f.root.PutObject(ctx, &sdk.PutObjectInput{Bucket: bucket, Key: key, ServerSideEncryption: "aws:kms"})),
		"GLACIER":                      check.ErrorOf(f.root.PutObject(ctx, &sdk.PutObjectInput{Bucket: bucket, Key: key, StorageClass: "GLACIER"})),
	} {
		gatewaytest.Refused(t, err, "NotImplemented", name)
	}
}

func TestBucketPolicies(t *testing.T) {
	f, ctx := start(t), t.Context()
	f.AddAccount(t, otherAccount)
	f.put("open/k", nil)
	f.put("closed/k", nil)
	reader, stranger := client(f.User(t, "reader", iamtest.Allowing("s3:GetObject"))), client(f.RootOf(t, otherAccount))
	get := func(c *sdk.Client, key string) error {
		return check.ErrorOf(c.GetObject(ctx, &sdk.GetObjectInput{Bucket: bucket, Key: &key}))
	}
	setPolicy := func(effect, principal, resource string) error {
		return check.ErrorOf(f.root.PutBucketPolicy(ctx, &sdk.PutBucketPolicyInput{Bucket: bucket, Policy: new(fmt.Sprintf(
			`{"Version":"2012-10-17","Statement":{"Effect":%q,"Principal":{"AWS":%q},"Action":"s3:*","Resource":"arn:aws:s3:::%s"}}`, effect, principal, resource))}))
	}
	check.Must(0, get(reader, "closed/k"))
	gatewaytest.Refused(t, get(reader, "none"), "AccessDenied", "s3:ListBucket")
	gatewaytest.Refused(t, get(stranger, "open/k"), "AccessDenied", "resource-based policy")

	gatewaytest.Refused(t, setPolicy("Allow", otherAccount, "elsewhere/*"), "MalformedPolicy", "invalid resource")
	gatewaytest.Refused(t, setPolicy("Allow", "*", "things/*"), "AccessDenied", "BlockPublicPolicy")
	check.Must(0, setPolicy("Allow", otherAccount, "things/open/*"))
	check.Must(0, get(stranger, "open/k"))
	out := check.Must(stranger.DeleteObjects(ctx, &sdk.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{Objects: []types.ObjectIdentifier{{Key: new("open/k")}, {Key: new("closed/k")}}}}))
	if len(out.Deleted) != 1 || len(out.Errors) != 1 || *out.Errors[0].Key != "closed/k" {
		t.Errorf("deleted %v, and refused %v", out.Deleted, out.Errors)
	}

	check.Must(0, setPolicy("Deny", "*", "things"))
	gatewaytest.Refused(t, check.ErrorOf(f.root.ListObjectsV2(ctx, &sdk.ListObjectsV2Input{Bucket: bucket})), "AccessDenied", "explicit deny")
	if denial, err := f.Journal.LatestDenial(ctx); err != nil || denial.Operation != "ListObjectsV2" || denial.EventID != "" {
		t.Errorf("the latest denial is %+v, %v", denial, err)
	}
	check.Must(f.root.DeleteBucketPolicy(ctx, &sdk.DeleteBucketPolicyInput{Bucket: bucket}))
	gatewaytest.Refused(t, check.ErrorOf(f.root.GetBucketPolicy(ctx, &sdk.GetBucketPolicyInput{Bucket: bucket})), "NoSuchBucketPolicy")
}

func TestListingsAgreeAtEveryPageSize(t *testing.T) {
	f := start(t)
	keys := []string{"a", "a/", "a/1", "a/b/2", "a/b/3", "a0", "b%/4", "é/5"}
	for i := range 120 {
		keys = append(keys, fmt.Sprint("a/many/", i))
	}
	for _, key := range keys {
		f.put(key, nil)
	}
	slices.Sort(keys)
	for _, c := range []struct {
		prefix, delimiter string
		want              []string
	}{
		{"", "/", []string{"a", "a/", "a0", "b%/", "é/"}}, {"a/", "/", []string{"a/", "a/1", "a/b/", "a/many/"}}, {"b%", "", []string{"b%/4"}}, {"", "", keys}, {"z", "", nil},
	} {
		for _, size := range []int32{1, 3, 1000} {
			var first, second []string
			pages := sdk.NewListObjectsV2Paginator(f.root, &sdk.ListObjectsV2Input{Bucket: bucket, Prefix: &c.prefix, Delimiter: &c.delimiter, MaxKeys: &size})
			for pages.HasMorePages() {
				page := check.Must(pages.NextPage(t.Context()))
				second = append(second, entries(page.Contents, page.CommonPrefixes)...)
			}
			for in := (sdk.ListObjectsInput{Bucket: bucket, Prefix: &c.prefix, Delimiter: &c.delimiter, MaxKeys: &size}); ; in.Marker = &first[len(first)-1] {
				page := check.Must(f.root.ListObjects(t.Context(), &in))
				if first = append(first, entries(page.Contents, page.CommonPrefixes)...); !*page.IsTruncated {
					break
				}
			}
			if !slices.Equal(first, c.want) || !slices.Equal(second, c.want) {
				t.Errorf("%q by %q in pages of %d: %s and %s", c.prefix, c.delimiter, size, strings.Join(first, " "), strings.Join(second, " "))
			}
		}
	}
}

func entries(objects []types.Object, prefixes []types.CommonPrefix) (names []string) {
	for _, o := range objects {
		names = append(names, *o.Key)
	}
	for _, p := range prefixes {
		names = append(names, *p.Prefix)
	}
	slices.Sort(names)
	return names
}
