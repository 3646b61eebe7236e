package logs_test

import (
	"maps"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestAGroupKeepsItsSettingsUntilItIsDeleted(t *testing.T) {
	f, ctx, name := start(t), t.Context(), new("/aws/eks/demo/cluster")
	create := &sdk.CreateLogGroupInput{LogGroupName: name, Tags: map[string]string{"a": "1", "b": "2"}, DeletionProtectionEnabled: new(true)}
	check.Must(f.api.CreateLogGroup(ctx, create))
	gatewaytest.Refused(t, check.ErrorOf(f.api.CreateLogGroup(ctx, create)), "ResourceAlreadyExistsException")
	check.Must(f.api.PutRetentionPolicy(ctx, &sdk.PutRetentionPolicyInput{LogGroupName: name, RetentionInDays: new(int32(90))}))

	found := check.Must(f.api.DescribeLogGroups(ctx, &sdk.DescribeLogGroupsInput{LogGroupNamePrefix: new("/aws/eks")})).LogGroups
	if len(found) != 1 || *found[0].RetentionInDays != 90 || *found[0].Arn != *found[0].LogGroupArn+":*" || found[0].LogGroupClass != "STANDARD" {
		t.Fatalf("described %+v", found)
	}
	arn := found[0].LogGroupArn
	check.Must(f.api.TagResource(ctx, &sdk.TagResourceInput{ResourceArn: arn, Tags: map[string]string{"c": ""}}))
	check.Must(f.api.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"a"}}))
	if tags := check.Must(f.api.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: arn})).Tags; !maps.Equal(tags, map[string]string{"b": "2", "c": ""}) {
		t.Errorf("the tags are %v", tags)
	}

	remove := &sdk.DeleteLogGroupInput{LogGroupName: name}
	gatewaytest.Refused(t, check.ErrorOf(f.api.DeleteLogGroup(ctx, remove)), "ValidationException", "deletion protection")
	check.Must(f.api.PutLogGroupDeletionProtection(ctx, &sdk.PutLogGroupDeletionProtectionInput{LogGroupIdentifier: arn, DeletionProtectionEnabled: new(false)}))
	check.Must(f.api.DeleteLogGroup(ctx, remove))
	gatewaytest.Refused(t, check.ErrorOf(f.api.DeleteLogGroup(ctx, remove)), "ResourceNotFoundException")
}

func TestBadGroupSettingsAreRefused(t *testing.T) {
	f, ctx := start(t), t.Context()
	gatewaytest.Refused(t, check.ErrorOf(f.api.CreateLogGroup(ctx, &sdk.CreateLogGroupInput{LogGroupName: new("a b")})), "InvalidParameterException", "name")
	gatewaytest.Refused(t, check.ErrorOf(f.api.CreateLogGroup(ctx, &sdk.CreateLogGroupInput{LogGroupName: new("a"), KmsKeyId: new("key")})), "NotImplemented", "kmsKeyId")
	gatewaytest.Refused(t, check.ErrorOf(f.api.PutRetentionPolicy(ctx, &sdk.PutRetentionPolicyInput{LogGroupName: new(groupName), RetentionInDays: new(int32(2))})),
		"InvalidParameterException", "retentionInDays")
}

func TestAPolicyCanAllowOneGroupsStreams(t *testing.T) {
	f, ctx := start(t), t.Context()
	check.Must(f.api.CreateLogGroup(ctx, &sdk.CreateLogGroupInput{LogGroupName: new("other")}))
	user := sdk.NewFromConfig(f.User(t, "writer",
		`{"Version":"2012-10-17","Statement":{"Effect":"Allow","Action":"logs:*","Resource":"arn:aws:logs:*:*:log-group:/app/web:*"}}`))
	check.Must(user.CreateLogStream(ctx, &sdk.CreateLogStreamInput{LogGroupName: new(groupName), LogStreamName: new("s")}))
	for _, name := range []string{"other", "missing"} {
		gatewaytest.Refused(t, check.ErrorOf(user.CreateLogStream(ctx, &sdk.CreateLogStreamInput{LogGroupName: &name, LogStreamName: new("s")})), "AccessDeniedException")
	}
}
