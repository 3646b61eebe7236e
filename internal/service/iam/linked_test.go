package iam_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestEveryServiceLinkedRoleHasItsPolicy(t *testing.T) {
	_, root := start(t)
	create := func(service string, suffix *string) (*sdk.CreateServiceLinkedRoleOutput, error) {
		return root.CreateServiceLinkedRole(t.Context(), &sdk.CreateServiceLinkedRoleInput{AWSServiceName: &service, CustomSuffix: suffix})
	}
	_, err := create("nothing.amazonaws.com", nil)
	refused(t, err, "NotImplemented", "nothing.amazonaws.com", "eks-nodegroup.amazonaws.com")
	_, known, _ := strings.Cut(err.Error(), "It has them for ")
	for service := range strings.SplitSeq(strings.TrimSuffix(known, "."), ", ") {
		name := check.Must(create(service, nil)).Role.RoleName
		check.Equal(t, len(check.Must(root.ListAttachedRolePolicies(t.Context(), &sdk.ListAttachedRolePoliciesInput{RoleName: name})).AttachedPolicies), 1)
	}
	refused(t, check.ErrorOf(create("eks.amazonaws.com", nil)), "InvalidInput", "AWSServiceRoleForAmazonEKS has been taken")
	refused(t, check.ErrorOf(create("eks.amazonaws.com", str("x"))), "InvalidInput", "suffix is not allowed")
	check.Equal(t, *check.Must(create("autoscaling.amazonaws.com", str("x"))).Role.Arn, prefix+"role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling_x")
}

func TestAServiceLinkedRoleOutlivesItsUses(t *testing.T) {
	const service, group = "eks-nodegroup.amazonaws.com", "arn:aws:eks:eu-west-3:" + iamtest.Account + ":nodegroup/c/g/1"
	s := iamtest.New(t)
	var groupGone atomic.Bool
	s.IAM.GuardServiceLinkedRole(service, func(_ *store.Tx, account string) ([]string, error) {
		if groupGone.Load() || account != iamtest.Account {
			return nil, nil
		}
		return []string{group}, nil
	})
	s.Serve(t)
	ctx, root, nobody := t.Context(), sdk.NewFromConfig(s.Root(t)), s.User(t, "nobody", "")
	var role iam.Entity
	ensure := func(c *api.Call) (err error) {
		role, err = s.IAM.EnsureServiceLinkedRole(c, service)
		return err
	}
	explained(t, as(t, s, nobody, ensure), api.AccessDenied, "iam:CreateServiceLinkedRole")
	creator := s.User(t, "creator", *document(`{"Effect":"Allow","Action":"iam:CreateServiceLinkedRole","Resource":"*","Condition":{"StringEquals":{"iam:AWSServiceName":"` + service + `"}}}`))
	check.Equal(t, errors.Join(as(t, s, creator, ensure), as(t, s, nobody, ensure)), nil)
	check.Equal(t, role.ServiceLinked, true)
	check.Equal(t, asService(t, s, func(c *api.Call) error {
		session := check.Must(s.STS.AssumeForService(c, sts.ServiceRequest{Service: service, RoleARN: role.ARN, SessionName: "EKS"}))
		return c.As(session.Principal, func(c *api.Call) error { return c.Authorize("ec2:DescribeSubnets", "*") })
	}), nil)

	name := &role.Name
	refused(t, check.ErrorOf(root.DeleteRole(ctx, &sdk.DeleteRoleInput{RoleName: name})), "UnmodifiableEntity")
	refused(t, check.ErrorOf(root.AttachRolePolicy(ctx, &sdk.AttachRolePolicyInput{RoleName: name, PolicyArn: str(admin)})), "UnmodifiableEntity")
	refused(t, check.ErrorOf(root.UpdateAssumeRolePolicy(ctx, &sdk.UpdateAssumeRolePolicyInput{RoleName: name, PolicyDocument: &trustEC2})), "UnmodifiableEntity")
	check.Must(root.UpdateRole(ctx, &sdk.UpdateRoleInput{RoleName: name, Description: str("ours")}))

	remove := func() *sdk.GetServiceLinkedRoleDeletionStatusOutput {
		task := check.Must(root.DeleteServiceLinkedRole(ctx, &sdk.DeleteServiceLinkedRoleInput{RoleName: name})).DeletionTaskId
		return check.Must(root.GetServiceLinkedRoleDeletionStatus(ctx, &sdk.GetServiceLinkedRoleDeletionStatusInput{DeletionTaskId: task}))
	}
	failed := remove()
	usage := failed.Reason.RoleUsageList[0]
	check.Equal(t, fmt.Sprintln(failed.Status, *usage.Region, usage.Resources), "FAILED eu-west-3 ["+group+"]\n")
	groupGone.Store(true)
	check.Equal(t, strings.Contains(*remove().Reason.Reason, "active sessions"), true)
	check.Equal(t, s.Clock.Advance(ctx, time.Hour), nil)
	check.Equal(t, remove().Status, types.DeletionTaskStatusTypeSucceeded)
	refused(t, check.ErrorOf(root.GetRole(ctx, &sdk.GetRoleInput{RoleName: name})), "NoSuchEntity")

	s.Role(t, "plain", trustEC2)
	refused(t, check.ErrorOf(root.DeleteServiceLinkedRole(ctx, &sdk.DeleteServiceLinkedRoleInput{RoleName: str("plain")})), "NoSuchEntity", "not a service-linked role")
}
