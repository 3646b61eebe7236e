package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	trailtypes "github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestTheCLICopiesFilesThroughS3(t *testing.T) {
	s, from, to := harness.Start(t), t.TempDir(), t.TempDir()
	files := map[string][]byte{"a b+é.txt": []byte("small"), "in parts": make([]byte, 9<<20)}
	for name, data := range files {
		_, err := rand.Read(data)
		harness.Check(t, err)
		harness.Check(t, os.WriteFile(filepath.Join(from, name), data, 0o600))
	}
	s.AWS("s3", "mb", "s3://files")
	s.AWS("s3", "cp", "--recursive", from, "s3://files/dir/")
	s.Kill()
	s.Restart()
	if listed := s.AWS("s3", "ls", "s3://files/dir/"); !strings.Contains(listed, " 5 a b+é.txt") || !strings.Contains(listed, "9437184 in parts") {
		t.Errorf("the listing is %s", listed)
	}
	s.AWS("s3", "cp", "--recursive", "s3://files/dir/", to)
	for name, data := range files {
		if got, err := os.ReadFile(filepath.Join(to, name)); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%s came back as %d other bytes: %v", name, len(got), err)
		}
	}
	s.AWS("s3", "rm", "--recursive", "s3://files")
	s.AWS("s3", "rb", "s3://files")
}

const trailBucketPolicy = `{"Version":"2012-10-17","Statement":{"Effect":"Allow","Principal":{"Service":"cloudtrail.amazonaws.com"},
	"Action":["s3:GetBucketAcl","s3:PutObject"],"Resource":["arn:aws:s3:::audit","arn:aws:s3:::audit/AWSLogs/*"]}}`

func (c roleCluster) testBucketAndTrail() {
	ctx, config := c.t.Context(), c.Config(c.Keys())
	buckets, trails := s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }), cloudtrail.NewFromConfig(config)
	must := func(_ any, err error) { c.t.Helper(); harness.Check(c.t, err) }
	c.AWS("s3", "mb", "s3://audit")
	must(buckets.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: new("audit"), Policy: new(trailBucketPolicy)}))
	must(buckets.PutObject(ctx, &s3.PutObjectInput{Bucket: new("audit"), Key: new("shared/note"), Body: strings.NewReader("for the pod")}))
	must(trails.CreateTrail(ctx, &cloudtrail.CreateTrailInput{Name: new("audit"), S3BucketName: new("audit")}))
	must(trails.StartLogging(ctx, &cloudtrail.StartLoggingInput{Name: new("audit")}))

	c.associate("red", "reader", c.Role("reader", trustPods))
	must(c.IAM().PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: new("reader"), PolicyName: new("shared"), PolicyDocument: new(
		`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::audit/shared/*"}}`)}))
	c.Apply(rolePod("red", "reader", "", ""))
	c.Kubectl("wait", "-n", "red", "pod/reader", "--for=condition=Ready", "--timeout=2m")
	c.runsAs("red", "reader", ":assumed-role/reader/")
	harness.Check(c.t, harness.Equal(c.Exec("red", "reader", "object", "audit", "shared/note").Must(), "for the pod"))
	c.Exec("red", "reader", "object", "audit", "private").MustFail("AccessDenied", "s3:GetObject")
	token := c.Exec("red", "reader", "cat", podTokenFile).Must()

	_, keys := c.User("outsider")
	_, err := eks.NewFromConfig(c.Config(keys)).ListNodegroups(ctx, &eks.ListNodegroupsInput{ClusterName: &c.Name, MaxResults: new(int32(7))})
	harness.Check(c.t, harness.Equal(harness.ErrorCode(err), "AccessDeniedException"))
	_, err = c.EKS().DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new("missing")})
	harness.Check(c.t, harness.Equal(harness.ErrorCode(err), "ResourceNotFoundException"))

	events := []string{
		c.lookUp(trails, "Username", "outsider", `"errorCode":"AccessDenied"`, `"eventSource":"eks.amazonaws.com"`, `"name":"`+c.Name+`"`, `"maxResults":"7"`),
		c.lookUp(trails, "ResourceName", "missing", `"errorCode":"ResourceNotFoundException","requestParameters":{"name":"missing"}`),
		c.lookUp(trails, "EventSource", "eks-auth.amazonaws.com", `"eventName":"AssumeRoleForPodIdentity"`, `"serviceAccount":"reader"`, `"sessionIssuer":{"type":"Role"`,
			`"token":"HIDDEN_`, `"secretAccessKey":"HIDDEN_`, `"sessionToken":"HIDDEN_`),
	}
	harness.Eventually(c.t, "the same events in the trail's files", func() error {
		delivered := c.trailEvents(buckets)
		if strings.Contains(strings.Join(delivered, ""), token) {
			c.t.Fatal("an event holds the pod's token")
		}
		for _, event := range events {
			if !slices.Contains(delivered, event) {
				return fmt.Errorf("%d events, without %s", len(delivered), event)
			}
		}
		return nil
	})
}

// lookUp returns the latest event that has an attribute and says all the words.
func (c roleCluster) lookUp(trails *cloudtrail.Client, key trailtypes.LookupAttributeKey, value string, words ...string) string {
	c.t.Helper()
	out, err := trails.LookupEvents(c.t.Context(), &cloudtrail.LookupEventsInput{LookupAttributes: []trailtypes.LookupAttribute{{AttributeKey: key, AttributeValue: &value}}})
	harness.Check(c.t, err)
	for _, e := range out.Events {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(*e.CloudTrailEvent, word) }) {
			return *e.CloudTrailEvent
		}
		c.t.Log(*e.CloudTrailEvent)
	}
	c.t.Fatalf("no event with the %s %s says all of %v", key, value, words)
	return ""
}

func (c roleCluster) trailEvents(buckets *s3.Client) (events []string) {
	files, err := buckets.ListObjectsV2(c.t.Context(), &s3.ListObjectsV2Input{Bucket: new("audit"), Prefix: new("AWSLogs/" + c.account + "/CloudTrail/")})
	harness.Check(c.t, err)
	for _, file := range files.Contents {
		out, err := buckets.GetObject(c.t.Context(), &s3.GetObjectInput{Bucket: new("audit"), Key: file.Key})
		harness.Check(c.t, err)
		unzipped, err := gzip.NewReader(out.Body)
		harness.Check(c.t, err)
		text, err := io.ReadAll(unzipped)
		harness.Check(c.t, err)
		var content struct{ Records []json.RawMessage }
		harness.Check(c.t, json.Unmarshal(text, &content))
		for _, record := range content.Records {
			events = append(events, string(record))
		}
	}
	return events
}
