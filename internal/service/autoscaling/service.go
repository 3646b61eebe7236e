// Package autoscaling is the part of EC2 Auto Scaling that managed node groups stand on:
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
	activityActive = api.CodeOf(schemas.ScalingActivityInProgressFault)

	groupQuota = api.Quota{Name: "autoscaling.groups", Description: "Auto Scaling groups per account and Region", Default: 500, Adjustable: true}
)

// EC2 launches and ends instances.
type EC2 interface {
	// Launch refuses with an *api.Error, and then has written nothing.
	Launch(c *api.Call, r ec2.LaunchRequest) (ec2.Instance, error)
	// Terminate is safe to repeat, also once the instance is gone.
	Terminate(c *api.Call, id string) error
	// Instance and Subnet return store.ErrNotFound for what is gone.
	Instance(tx *store.Tx, id string) (ec2.Instance, error)
	Subnet(tx *store.Tx, id string) (ec2.Subnet, error)
}

// Config is what the service needs.
type Config struct {
	DB    *store.DB
	Clock *clock.Clock
	Log   *slog.Logger
	Calls api.Calls
	EC2   EC2
}

// Service is EC2 Auto Scaling.
type Service struct{ config Config }

// New makes the service. Groups launch and end instances only while Run runs.
func New(config Config) *Service { return &Service{config} }

// API is what the gateway serves.
func (s *Service) API() api.Service {
	return api.Service{
		Name: "autoscaling", Schema: schemas.AutoScaling_2011_01_01, Protocol: wire.AWSQuery, Quotas: []api.Quota{groupQuota},
		Operations: []api.Operation{
			api.Read(schemas.DescribeAutoScalingGroups, schemas.AutoScalingGroupNamesType, schemas.AutoScalingGroupsType, describeGroups),
			api.Read(schemas.DescribeAutoScalingInstances, schemas.DescribeAutoScalingInstancesType, schemas.AutoScalingInstancesType, describeInstances),
			api.Read(schemas.DescribeScalingActivities, schemas.DescribeScalingActivitiesType, schemas.ActivitiesType, describeActivities),
			api.Read(schemas.DescribeTags, schemas.DescribeTagsType, schemas.TagsType, describeTags),
			api.Write(schemas.SetDesiredCapacity, schemas.SetDesiredCapacityType, nil, setDesiredCapacity),
			api.Write(schemas.TerminateInstanceInAutoScalingGroup, schemas.TerminateInstanceInAutoScalingGroupType, schemas.ActivityType, s.terminateInstance),
		},
	}
}
