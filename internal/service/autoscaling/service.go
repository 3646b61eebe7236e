// Package autoscaling is the part of EC2 Auto Scaling that nodes stand on:
// groups that keep a number of instances running.
//
// Commands are reached through API. The exported methods are for other services, and authorize nothing.
package autoscaling

import (
	"embed"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
	"github.com/slipway-k8s/slipway/internal/clock"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds Auto Scaling's tables.
var Schema = store.Schema{Name: "autoscaling", Files: migrations}

// OwnerChanged is notified with a group's owner when the group, or the state of one of its instances, changes.
const OwnerChanged store.Topic = "autoscaling-owner"

var (
	invalidToken   = api.CodeOf(schemas.InvalidNextToken)
	alreadyExists  = api.CodeOf(schemas.AlreadyExistsFault)
	limitExceeded  = api.CodeOf(schemas.LimitExceededFault)
	resourceInUse  = api.CodeOf(schemas.ResourceInUseFault)
	activityActive = api.CodeOf(schemas.ScalingActivityInProgressFault)

	groupQuota = api.Quota{Name: "autoscaling.groups", Description: "Auto Scaling groups per account and Region", Default: 500, Adjustable: true}
)

// EC2 launches and ends instances.
type EC2 interface {
	// Launch refuses with an *api.Error, and then has written nothing.
	Launch(c *api.Call, r ec2.LaunchRequest) (ec2.Instance, error)
	// CheckLaunch authorizes the caller and refuses as Launch would, but launches nothing.
	CheckLaunch(c *api.Call, r ec2.LaunchRequest) error
	// ResolveTemplate refuses with an *api.Error.
	ResolveTemplate(c *api.Call, idOrName, version string) (ec2.TemplateVersion, error)
	// Terminate is safe to repeat, also once the instance is gone.
	Terminate(c *api.Call, id string) error
	// Instance and Subnet return store.ErrNotFound for what is gone.
	Instance(tx *store.Tx, id string) (ec2.Instance, error)
	Subnet(tx *store.Tx, id string) (ec2.Subnet, error)
}

// IAM has the service-linked roles.
type IAM interface {
	// EnsureServiceLinkedRole makes the role, as the caller, if there is none.
	EnsureServiceLinkedRole(c *api.Call, service string) (iam.Entity, error)
	Role(tx *store.Tx, arn string) (iam.Role, error)
}

// Config is what the service needs.
type Config struct {
	DB    *store.DB
	Clock *clock.Clock
	Log   *slog.Logger
	Calls api.Calls
	EC2   EC2
	IAM   IAM
}

// Service is EC2 Auto Scaling.
type Service struct{ config Config }

// New makes the service. Groups launch and end instances only while Run runs.
func New(config Config) *Service { return &Service{config} }

// API is what the gateway serves.
func (s *Service) API() api.Service {
	return api.Service{
		Name: "autoscaling", Schema: schemas.AutoScaling_2011_01_01, Protocol: wire.AWSQuery, Quotas: []api.Quota{groupQuota, hookQuota},
		Operations: append(attachmentOperations(),
			api.Read(schemas.DescribeAutoScalingGroups, schemas.AutoScalingGroupNamesType, schemas.AutoScalingGroupsType, describeGroups),
			api.Read(schemas.DescribeAutoScalingInstances, schemas.DescribeAutoScalingInstancesType, schemas.AutoScalingInstancesType, describeInstances),
			api.Read(schemas.DescribeScalingActivities, schemas.DescribeScalingActivitiesType, schemas.ActivitiesType, describeActivities),
			api.Read(schemas.DescribeTags, schemas.DescribeTagsType, schemas.TagsType, describeTags),
			api.Write(schemas.SetDesiredCapacity, schemas.SetDesiredCapacityType, nil, setDesiredCapacity),
			api.Write(schemas.TerminateInstanceInAutoScalingGroup, schemas.TerminateInstanceInAutoScalingGroupType, schemas.ActivityType, s.terminateInstance),
			api.Write(schemas.SetInstanceHealth, schemas.SetInstanceHealthQuery, nil, setInstanceHealth),
			api.Write(schemas.SetInstanceProtection, schemas.SetInstanceProtectionQuery, schemas.SetInstanceProtectionAnswer, setInstanceProtection),

			api.Write(schemas.CreateAutoScalingGroup, schemas.CreateAutoScalingGroupType, nil, s.createGroup),
			api.Write(schemas.UpdateAutoScalingGroup, schemas.UpdateAutoScalingGroupType, nil, s.updateGroup),
			api.Write(schemas.DeleteAutoScalingGroup, schemas.DeleteAutoScalingGroupType, nil, deleteGroup),
			api.Write(schemas.SuspendProcesses, schemas.ScalingProcessQuery, nil, suspendProcesses),
			api.Write(schemas.ResumeProcesses, schemas.ScalingProcessQuery, nil, resumeProcesses),
			api.Write(schemas.CreateOrUpdateTags, schemas.CreateOrUpdateTagsType, nil, createOrUpdateTags),
			api.Write(schemas.DeleteTags, schemas.DeleteTagsType, nil, deleteTags),

			api.Write(schemas.StartInstanceRefresh, schemas.StartInstanceRefreshType, schemas.StartInstanceRefreshAnswer, s.startRefresh),
			api.Write(schemas.CancelInstanceRefresh, schemas.CancelInstanceRefreshType, schemas.CancelInstanceRefreshAnswer, cancelRefresh),
			api.Read(schemas.DescribeInstanceRefreshes, schemas.DescribeInstanceRefreshesType, schemas.DescribeInstanceRefreshesAnswer, describeRefreshes),

			api.Write(schemas.PutLifecycleHook, schemas.PutLifecycleHookType, schemas.PutLifecycleHookAnswer, putHook),
			api.Write(schemas.DeleteLifecycleHook, schemas.DeleteLifecycleHookType, schemas.DeleteLifecycleHookAnswer, s.deleteHook),
			api.Read(schemas.DescribeLifecycleHooks, schemas.DescribeLifecycleHooksType, schemas.DescribeLifecycleHooksAnswer, describeHooks),
			api.Write(schemas.CompleteLifecycleAction, schemas.CompleteLifecycleActionType, schemas.CompleteLifecycleActionAnswer, s.completeAction),
			api.Write(schemas.RecordLifecycleActionHeartbeat, schemas.RecordLifecycleActionHeartbeatType, schemas.RecordLifecycleActionHeartbeatAnswer, recordHeartbeat),
		),
	}
}
