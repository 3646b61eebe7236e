package cloudtrail_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestEventsNameTheSessionAndHoldNoSecret(t *testing.T) {
	f, ctx := start(t, clock.Fast), t.Context()
	f.hasRules.Store(true)
	f.createUser("keyed")
	key := check.Must(f.users.CreateAccessKey(ctx, &iamsdk.CreateAccessKeyInput{UserName: new("keyed")})).AccessKey
	role := f.Role(t, "auditor", iamtest.Trusting("AWS", iamtest.Account))
	caller := f.User(t, "caller", iamtest.Allowing("sts:AssumeRole"))
	caller.Region = "us-east-1"
	session := check.Must(sts.NewFromConfig(caller).AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: &role, RoleSessionName: new("visit")})).Credentials
	visitor := iamsdk.NewFromConfig(f.Config(*session.AccessKeyId, *session.SecretAccessKey, *session.SessionToken))
	gatewaytest.Refused(t, check.ErrorOf(visitor.DeleteUser(ctx, &iamsdk.DeleteUserInput{UserName: new("keyed")})), "AccessDenied")

	denied := f.lookup("Username", "visit")
	if len(denied) != 1 {
		t.Fatalf("the session has %d events", len(denied))
	}
	event := *denied[0].CloudTrailEvent
	for _, want := range []string{
		`"type":"AssumedRole"`, `"arn":"` + role + `","accountId":"111122223333","userName":"auditor"},"attributes":{"creationDate":"20`,
		`"eventSource":"iam.amazonaws.com"`, `"errorCode":"AccessDenied"`, `"requestParameters":{"userName":"keyed"},"responseElements":null`, `"type":"AWS::IAM::User"`,
	} {
		if !strings.Contains(event, want) {
			t.Errorf("%s lacks %s", event, want)
		}
	}
	all := ""
	for _, e := range check.Must(f.trails.LookupEvents(ctx, nil)).Events {
		all += *e.CloudTrailEvent
	}
	for text, want := range map[string]bool{
		`"accessKeyId":"` + *key.AccessKeyId: true, `"credentials":{"accessKeyId":"` + *session.AccessKeyId: true,
		*key.SecretAccessKey: false, *session.SecretAccessKey: false, *session.SessionToken: false,
	} {
		if strings.Contains(all, text) != want {
			t.Errorf("whether the events hold %s is not %v", text, want)
		}
	}
	f.await("the event to be offered to EventBridge", func() bool {
		e, ok := f.offered.Load(event)
		return ok && e.(api.Event).Source == "aws.iam" && e.(api.Event).DetailType == "AWS API Call via CloudTrail"
	})
}

func TestAReadThatNothingWantsIsRecordedButNotPassedOn(t *testing.T) {
	f, ctx := start(t, clock.Fast), t.Context()
	check.Must(f.users.ListRoles(ctx, nil))
	unwanted := f.lookup(types.LookupAttributeKeyEventName, "ListRoles")
	f.hasRules.Store(true)
	check.Must(f.users.ListUsers(ctx, nil))
	wanted := f.lookup(types.LookupAttributeKeyEventName, "ListUsers")
	if len(unwanted) != 1 || len(wanted) != 1 {
		t.Fatalf("two calls left %d and %d events", len(unwanted), len(wanted))
	}
	f.await("the later read to be offered", func() bool {
		_, ok := f.offered.Load(*wanted[0].CloudTrailEvent)
		return ok
	})
	if _, ok := f.offered.Load(*unwanted[0].CloudTrailEvent); ok {
		t.Error("the read from before there were rules was offered too")
	}
}

func TestLookupFiltersAndPages(t *testing.T) {
	f, ctx := start(t, clock.Fast), t.Context()
	var want []string
	for i := range 7 {
		f.createUser(fmt.Sprint("user", i))
		want = append([]string{fmt.Sprint("user", i)}, want...)
		f.advance(time.Minute)
	}
	check.Must(f.users.GetUser(ctx, &iamsdk.GetUserInput{UserName: new("user3")}))
	created := []types.LookupAttribute{{AttributeKey: "EventName", AttributeValue: new("CreateUser")}}
	var got []string
	var events []types.Event
	for pages := sdk.NewLookupEventsPaginator(f.trails, &sdk.LookupEventsInput{LookupAttributes: created, MaxResults: new(int32(2))}); pages.HasMorePages(); {
		for _, e := range check.Must(pages.NextPage(ctx)).Events {
			got, events = append(got, *e.Resources[0].ResourceName), append(events, e)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the pages hold %v", got)
	}
	for filter, want := range map[string]int{
		"EventId " + *events[0].EventId: 1, "ResourceName user3": 2, "ResourceName USER3": 0, "ResourceName user": 0, "ResourceType AWS::IAM::User": 8,
		"ResourceName arn:aws:iam::111122223333:user/user4": 1, "EventSource iam.amazonaws.com": 8, "EventSource iam": 0, "ReadOnly false": 7, "AccessKeyId AKIAOTHER": 0,
	} {
		key, value, _ := strings.Cut(filter, " ")
		if n := len(f.lookup(types.LookupAttributeKey(key), value)); n != want {
			t.Errorf("%s finds %d events, not %d", filter, n, want)
		}
	}
	if n := len(check.Must(f.trails.LookupEvents(ctx, &sdk.LookupEventsInput{StartTime: events[4].EventTime, EndTime: events[2].EventTime})).Events); n != 3 {
		t.Errorf("three minutes hold %d events", n)
	}
	f.AddAccount(t, "444455556666")
	if n := len(check.Must(sdk.NewFromConfig(f.RootOf(t, "444455556666"), func(o *sdk.Options) { o.Region = "us-east-1" }).LookupEvents(ctx, nil)).Events); n != 0 {
		t.Errorf("another account sees %d events", n)
	}
	for code, in := range map[string]sdk.LookupEventsInput{
		"InvalidMaxResultsException": {MaxResults: new(int32(51))}, "InvalidNextTokenException": {NextToken: new("x")},
		"InvalidLookupAttributesException": {LookupAttributes: slices.Repeat(created, 2)}, "InvalidTimeRangeException": {StartTime: events[0].EventTime, EndTime: events[1].EventTime},
	} {
		gatewaytest.Refused(t, check.ErrorOf(f.trails.LookupEvents(ctx, &in)), code)
	}
	f.advance(91 * 24 * time.Hour)
	if n := len(f.lookup("EventName", "CreateUser")); n != 0 {
		t.Errorf("%d events outlive 90 days", n)
	}
}
