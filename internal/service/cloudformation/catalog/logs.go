package catalog

import (
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type logGroup struct {
	LogGroupName              string `cfn:",name"`
	LogGroupClass             string `cfn:",createOnly"`
	RetentionInDays           *int
	DeletionProtectionEnabled *bool
	Tags                      tagList
}

func logGroupType() resource.Definition {
	setRetention := func(b *batch, name string, old, p logGroup) {
		if !resource.Same(old.RetentionInDays, p.RetentionInDays) {
			b.when(p.RetentionInDays != nil, "logs:PutRetentionPolicy", in{"LogGroupName": name, "RetentionInDays": p.RetentionInDays})
			b.when(p.RetentionInDays == nil, "logs:DeleteRetentionPolicy", in{"LogGroupName": name})
		}
	}
	return resource.Declaration[logGroup]{
		Name: "AWS::Logs::LogGroup", Attributes: []string{"Arn"}, MaxName: 512,
		Create: func(r *run, p logGroup) (string, error) {
			b := batch{r: r}
			b.do("logs:CreateLogGroup", in{
				"LogGroupName": p.LogGroupName, "LogGroupClass": p.LogGroupClass, "DeletionProtectionEnabled": p.DeletionProtectionEnabled, "Tags": r.Tags(p.Tags.byKey()),
			})
			setRetention(&b, p.LogGroupName, logGroup{}, p)
			return p.LogGroupName, b.err
		},
		Read: readLogGroup,
		Update: func(r *run, old, p logGroup) error {
			set, removed := r.TagChanges(old.Tags.byKey(), p.Tags.byKey())
			b, arn, protected := batch{r: r}, r.Call.Scope.ARN("logs", "log-group:"+r.ID), or(p.DeletionProtectionEnabled, false)
			setRetention(&b, r.ID, old, p)
			b.when(protected != or(old.DeletionProtectionEnabled, false), "logs:PutLogGroupDeletionProtection", in{"LogGroupIdentifier": r.ID, "DeletionProtectionEnabled": protected})
			b.when(removed != nil, "logs:UntagResource", in{"ResourceArn": arn, "TagKeys": removed})
			b.when(set != nil, "logs:TagResource", in{"ResourceArn": arn, "Tags": set})
			return b.err
		},
		Delete: deletion[logGroup]("logs:DeleteLogGroup", "LogGroupName"),
		List:   listing[logGroup]("logs:DescribeLogGroups", "LogGroups", "LogGroupName"),
	}
}

func readLogGroup(r *run, _ logGroup) (found resource.Found[logGroup], err error) {
	type view struct {
		logGroup
		Arn, LogGroupArn, Incarnation string
	}
	v, err := find(r, "logs:DescribeLogGroups", in{"LogGroupNamePrefix": r.ID}, "LogGroups", func(v view) bool { return v.LogGroupName == r.ID })
	if err != nil {
		return found, err
	}
	tags, err := get[map[string]string](r, "logs:ListTagsForResource", in{"ResourceArn": v.LogGroupArn}, "Tags")
	v.Tags = listTags(tags)
	return resource.Found[logGroup]{Properties: v.logGroup, UID: v.Incarnation, Attributes: resource.Attributes{"Arn": v.Arn}}, err
}
