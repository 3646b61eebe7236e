package cloudtrail_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	s3sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/service/cloudtrail"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/s3"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// fixture is CloudTrail, S3 and IAM in us-east-1, with their root user. Two services run on its database, as two servers would.
type fixture struct {
	*iamtest.Server
	t        *testing.T
	trails   *sdk.Client
	buckets  *s3sdk.Client
	users    *iamsdk.Client
	offered  sync.Map // of api.Event, by its detail
	hasRules atomic.Bool
}

func start(t *testing.T, timing clock.Timing) *fixture {
	f := &fixture{Server: iamtest.New(t, s3.Schema, cloudtrail.Schema), t: t}
	f.Clock = check.Must(clock.Open(t.Context(), f.DB, timing))
	f.Calls.Now = f.Clock.Now
	buckets := s3.New(s3.Config{DB: f.DB, Now: f.Clock.Now, Log: f.Log, IAM: f.IAM})
	config := cloudtrail.Config{DB: f.DB, Clock: f.Clock, Log: f.Log, Calls: f.Calls, Journal: f.Journal, Buckets: buckets, Events: f}
	f.Journal.Audience = cloudtrail.Audience(func(*store.Tx, api.Scope, bool) (bool, error) { return f.hasRules.Load(), nil })
	f.Serve(t, buckets.API(), cloudtrail.New(config).API())
	gatewaytest.Go(t, cloudtrail.New(config).Run)
	gatewaytest.Go(t, cloudtrail.New(config).Run)
	root := f.Root(t)
	root.Region = "us-east-1"
	f.trails, f.buckets, f.users = sdk.NewFromConfig(root), s3sdk.NewFromConfig(root), iamsdk.NewFromConfig(root)
	return f
}

// Publish stands for EventBridge.
func (f *fixture) Publish(_ *store.Tx, events ...api.Event) error {
	for _, e := range events {
		f.offered.Store(string(e.Detail), e)
	}
	return nil
}

func (f *fixture) createUser(name string) {
	check.Must(f.users.CreateUser(f.t.Context(), &iamsdk.CreateUserInput{UserName: &name}))
}

func (f *fixture) lookup(key types.LookupAttributeKey, value string) []types.Event {
	return check.Must(f.trails.LookupEvents(f.t.Context(), &sdk.LookupEventsInput{LookupAttributes: []types.LookupAttribute{{AttributeKey: key, AttributeValue: &value}}})).Events
}

// allow gives a bucket the policy that AWS documents for one trail.
func (f *fixture) allow(bucket, trail string) {
	check.Must(f.buckets.PutBucketPolicy(f.t.Context(), &s3sdk.PutBucketPolicyInput{Bucket: &bucket, Policy: new(fmt.Sprintf(`{"Version":"2012-10-17","Statement":[
		{"Effect":"Allow","Principal":{"Service":"cloudtrail.amazonaws.com"},"Action":"s3:GetBucketAcl","Resource":"arn:aws:s3:::%[1]s"},
		{"Effect":"Allow","Principal":{"Service":"cloudtrail.amazonaws.com"},"Action":"s3:PutObject","Resource":"arn:aws:s3:::%[1]s/audit/AWSLogs/%[2]s/*",
		 "Condition":{"StringEquals":{"s3:x-amz-acl":"bucket-owner-full-control","aws:SourceArn":"arn:aws:cloudtrail:us-east-1:%[2]s:trail/%[3]s"}}}]}`,
		bucket, iamtest.Account, trail))}))
}

// trail makes a trail and its bucket, both of this name, and starts it.
func (f *fixture) trail(name string) *string {
	check.Must(f.buckets.CreateBucket(f.t.Context(), &s3sdk.CreateBucketInput{Bucket: &name}))
	f.allow(name, name)
	check.Must(f.trails.CreateTrail(f.t.Context(), &sdk.CreateTrailInput{Name: &name, S3BucketName: &name, S3KeyPrefix: new("audit")}))
	check.Must(f.trails.StartLogging(f.t.Context(), &sdk.StartLoggingInput{Name: &name}))
	return &name
}

// delivered returns the keys of a bucket's files, and how often they hold each call, as "CreateUser name" or "GetTrail ".
func (f *fixture) delivered(bucket *string) (keys []string, calls map[string]int) {
	calls = map[string]int{}
	for _, o := range check.Must(f.buckets.ListObjectsV2(f.t.Context(), &s3sdk.ListObjectsV2Input{Bucket: bucket})).Contents {
		body := check.Must(f.buckets.GetObject(f.t.Context(), &s3sdk.GetObjectInput{Bucket: bucket, Key: o.Key})).Body
		var file struct {
			Records []struct {
				EventName         string
				RequestParameters struct{ UserName string }
			}
		}
		check.Must(0, json.NewDecoder(check.Must(gzip.NewReader(body))).Decode(&file))
		check.Must(0, body.Close())
		keys = append(keys, *o.Key)
		for _, r := range file.Records {
			calls[r.EventName+" "+r.RequestParameters.UserName]++
		}
	}
	return keys, calls
}

func (f *fixture) awaitDelivery(bucket *string, call string) (keys []string, calls map[string]int) {
	f.t.Helper()
	f.await(call+" in "+*bucket, func() bool {
		keys, calls = f.delivered(bucket)
		return calls[call] > 0
	})
	return keys, calls
}

func (f *fixture) await(what string, done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal("waited in vain for " + what)
		}
	}
}

func (f *fixture) advance(by time.Duration) { check.Must(0, f.Clock.Advance(f.t.Context(), by)) }
