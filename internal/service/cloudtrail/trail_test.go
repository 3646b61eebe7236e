package cloudtrail_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	s3sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestATrailDeliversEachCallOnceWhileItLogs(t *testing.T) {
	f, ctx := start(t, clock.Fast), t.Context()
	f.createUser("before")
	name := f.trail("main")
	for i := range 20 {
		f.createUser(fmt.Sprint("user", i))
	}
	check.Must(f.trails.GetTrail(ctx, &sdk.GetTrailInput{Name: name}))
	check.Must(f.trails.ListTrails(ctx, nil, func(o *sdk.Options) { o.Region = "eu-west-1" }))
	check.Must(f.trails.StopLogging(ctx, &sdk.StopLoggingInput{Name: name}))
	f.createUser("between")
	check.Must(f.trails.PutEventSelectors(ctx, &sdk.PutEventSelectorsInput{TrailName: name, EventSelectors: []types.EventSelector{{ReadWriteType: "WriteOnly"}}}))
	check.Must(f.trails.StartLogging(ctx, &sdk.StartLoggingInput{Name: name}))
	check.Must(f.trails.DescribeTrails(ctx, nil))
	check.Must(0, f.Journal.Flush(ctx))
	f.createUser("last")

	keys, calls := f.awaitDelivery(name, "CreateUser last")
	want := map[string]int{"StartLogging ": 2, "StopLogging ": 1, "GetTrail ": 1, "CreateUser last": 1}
	for i := range 20 {
		want[fmt.Sprint("CreateUser user", i)] = 1
	}
	if fmt.Sprint(calls) != fmt.Sprint(want) {
		t.Errorf("the files hold %v", calls)
	}
	if !regexp.MustCompile(`^audit/AWSLogs/111122223333/CloudTrail/us-east-1/\d{4}/\d\d/\d\d/111122223333_CloudTrail_us-east-1_\d{8}T\d{4}Z_\w{16}\.json\.gz$`).MatchString(keys[0]) {
		t.Errorf("a file is %s", keys[0])
	}
}

func TestWithAWSsTimingAFileWaitsFiveMinutes(t *testing.T) {
	f := start(t, clock.AWS)
	name := f.trail("slow")
	f.advance(4 * time.Minute)
	time.Sleep(1500 * time.Millisecond)
	if keys, _ := f.delivered(name); len(keys) > 0 {
		t.Errorf("delivered early: %v", keys)
	}
	f.advance(time.Minute)
	f.awaitDelivery(name, "StartLogging ")
}

func TestABrokenTrailSaysWhyAndStallsNoOther(t *testing.T) {
	f, ctx := start(t, clock.AWS), t.Context()
	broken, sound := f.trail("broken"), f.trail("sound")
	awaitError := func(want string) {
		f.await("the error "+want, func() bool {
			f.advance(5 * time.Minute)
			return aws.ToString(check.Must(f.trails.GetTrailStatus(ctx, &sdk.GetTrailStatusInput{Name: broken})).LatestDeliveryError) == want
		})
	}
	check.Must(f.buckets.DeleteBucket(ctx, &s3sdk.DeleteBucketInput{Bucket: broken}))
	f.createUser("dropped")
	awaitError("NoSuchBucket")
	f.awaitDelivery(sound, "CreateUser dropped")

	setBacklog := func(n int) {
		storetest.Write(t, f.DB, func(tx *store.Tx) error { return api.Quota{Name: "cloudtrail.backlog", Adjustable: true}.Set(tx, n) })
	}
	setBacklog(0)
	check.Must(f.buckets.CreateBucket(ctx, &s3sdk.CreateBucketInput{Bucket: broken}))
	awaitError("AccessDenied")
	setBacklog(1000)
	f.createUser("kept")
	f.allow(*broken, *broken)
	awaitError("")
	f.advance(5 * time.Minute)
	if _, calls := f.awaitDelivery(broken, "CreateUser kept"); calls["CreateUser dropped"] != 0 {
		t.Errorf("the backlog outgrew its quota: %v", calls)
	}
}

func TestTrailCommands(t *testing.T) {
	f, ctx := start(t, clock.Fast), t.Context()
	name := f.trail("main")
	for code, in := range map[string]sdk.CreateTrailInput{
		"TrailAlreadyExistsException":         {Name: name, S3BucketName: name},
		"InvalidTrailNameException":           {Name: new("a--b"), S3BucketName: name},
		"S3BucketDoesNotExistException":       {Name: new("other"), S3BucketName: new("none")},
		"InsufficientS3BucketPolicyException": {Name: new("other"), S3BucketName: name, S3KeyPrefix: new("audit")},
		"NotImplemented":                      {Name: new("other"), S3BucketName: name, EnableLogFileValidation: new(true)},
	} {
		gatewaytest.Refused(t, check.ErrorOf(f.trails.CreateTrail(ctx, &in)), code)
	}
	arn := check.Must(f.trails.UpdateTrail(ctx, &sdk.UpdateTrailInput{Name: name, IsMultiRegionTrail: new(true)})).TrailARN
	abroad := func(o *sdk.Options) { o.Region = "eu-west-1" }
	if shadows := check.Must(f.trails.DescribeTrails(ctx, nil, abroad)).TrailList; len(shadows) != 1 || *shadows[0].HomeRegion != "us-east-1" || *shadows[0].S3KeyPrefix != "audit" {
		t.Errorf("another Region sees %+v", shadows)
	}
	gatewaytest.Refused(t, check.ErrorOf(f.trails.StopLogging(ctx, &sdk.StopLoggingInput{Name: arn}, abroad)), "InvalidHomeRegionException")
	f.awaitDelivery(name, "DescribeTrails ")

	check.Must(f.trails.AddTags(ctx, &sdk.AddTagsInput{ResourceId: arn, TagsList: []types.Tag{{Key: new("a"), Value: new("1")}, {Key: new("b"), Value: new("2")}}}))
	check.Must(f.trails.RemoveTags(ctx, &sdk.RemoveTagsInput{ResourceId: arn, TagsList: []types.Tag{{Key: new("a")}}}))
	if tags := check.Must(f.trails.ListTags(ctx, &sdk.ListTagsInput{ResourceIdList: []string{*arn}})).ResourceTagList[0].TagsList; len(tags) != 1 || *tags[0].Value != "2" {
		t.Errorf("the tags are %v", tags)
	}
	selectCategory := func(category string) error {
		return check.ErrorOf(f.trails.PutEventSelectors(ctx, &sdk.PutEventSelectorsInput{TrailName: name, AdvancedEventSelectors: []types.AdvancedEventSelector{{
			FieldSelectors: []types.AdvancedFieldSelector{{Field: new("eventCategory"), Equals: []string{category}}},
		}}}))
	}
	gatewaytest.Refused(t, selectCategory("Data"), "NotImplemented", "Data")
	check.Must(0, selectCategory("Management"))
	if out := check.Must(f.trails.GetEventSelectors(ctx, &sdk.GetEventSelectorsInput{TrailName: name})); len(out.EventSelectors) != 0 || len(out.AdvancedEventSelectors) != 1 {
		t.Errorf("the selectors are %+v", out)
	}
	gatewaytest.Refused(t, check.ErrorOf(sdk.NewFromConfig(f.User(t, "nobody", "")).DeleteTrail(ctx, &sdk.DeleteTrailInput{Name: arn})), "AccessDeniedException")
	check.Must(f.trails.DeleteTrail(ctx, &sdk.DeleteTrailInput{Name: name}))
	gatewaytest.Refused(t, check.ErrorOf(f.trails.GetTrail(ctx, &sdk.GetTrailInput{Name: name})), "TrailNotFoundException")
}
