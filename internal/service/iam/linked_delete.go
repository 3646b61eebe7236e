package iam

import (
	"errors"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type usageFunc func(tx *store.Tx, account string) ([]string, error)

// GuardServiceLinkedRole keeps a service's role from being deleted while inUse returns the ARN
// of any resource. It must be called before the Service is in use.
func (s *Service) GuardServiceLinkedRole(service string, inUse func(tx *store.Tx, account string) ([]string, error)) {
	s.guards[service] = append(s.guards[service], inUse)
}

type taskStatus string

const (
	taskSucceeded taskStatus = "SUCCEEDED"
	taskFailed    taskStatus = "FAILED"
)

// deletionTask is the outcome of deleting a service-linked role. It is final from the start.
type deletionTask struct {
	ID      string     `db:"id"`
	Account string     `db:"account"`
	RoleARN string     `db:"role_arn"`
	Status  taskStatus `db:"status"`
	Reason  string     `db:"reason"`
	UsedBy  []string   `db:"used_by"`
}

var deletionTasks = store.NewTable[deletionTask]("iam_deletion_tasks", "id")

type taskRef struct {
	DeletionTaskID string `wire:",required"`
}

func (s *Service) deleteServiceLinkedRole(c *api.Call, in roleRef) (taskRef, error) {
	e, r, err := s.findRole(c, "DeleteServiceLinkedRole", in)
	if err != nil {
		return taskRef{}, err
	}
	if !e.serviceLinked() {
		return taskRef{}, noSuchEntity.Errorf("The role with name %s is not a service-linked role. DeleteRole deletes it.", e.Name)
	}
	task := deletionTask{ID: "task" + e.Path + e.Name + "/" + uuid.NewString(), Account: e.Account, RoleARN: e.ARN, Status: taskFailed}
	if task.Reason, task.UsedBy, err = s.linkedRoleUse(c, e, r.LinkedService); err != nil {
		return taskRef{}, err
	}
	if task.Reason == "" {
		task.Status = taskSucceeded
		if err := attachments.DeleteAll(c.Tx, "WHERE holder_id = $1", e.ID); err != nil {
			return taskRef{}, err
		}
		if err := remove(c, e); err != nil {
			return taskRef{}, err
		}
	}
	return taskRef{task.ID}, deletionTasks.Insert(c.Tx, task)
}

// linkedRoleUse says why a role cannot be deleted, if it cannot.
func (s *Service) linkedRoleUse(c *api.Call, e entity, service string) (reason string, usedBy []string, err error) {
	// Services use only their role without a custom suffix.
	if e.Name == linkedPrefix+linkedServices[service].role {
		for _, inUse := range s.guards[service] {
			arns, err := inUse(c.Tx, e.Account)
			if err != nil {
				return "", nil, err
			}
			usedBy = append(usedBy, arns...)
		}
	}
	if len(usedBy) > 0 {
		return "The role is still used by resources of " + service + ". Delete them first.", usedBy, nil
	}
	last, err := sessions.One(c.Tx, "WHERE owner_id = $1 AND expires > $2 ORDER BY expires DESC LIMIT 1", e.ID, c.Now)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil, nil
	}
	return "The role has active sessions. The last expires at " + formatTime(last.Expires) + ".", nil, err
}

type regionUsage struct {
	Region    string
	Resources []string
}

type failureView struct {
	Reason        string
	RoleUsageList []regionUsage `wire:",always"`
}

type deletionStatusOutput struct {
	Status taskStatus
	Reason *failureView
}

func getDeletionStatus(c *api.Call, in taskRef) (deletionStatusOutput, error) {
	const action = "iam:GetServiceLinkedRoleDeletionStatus"
	task, err := deletionTasks.One(c.Tx, "WHERE id = $1 AND account = $2", in.DeletionTaskID, c.Scope.Account)
	if errors.Is(err, store.ErrNotFound) {
		if err = c.Authorize(action, "*"); err == nil {
			err = noSuchEntity.Errorf("Cannot find the deletion task %.200s.", in.DeletionTaskID)
		}
	}
	if err != nil {
		return deletionStatusOutput{}, err
	}
	out := deletionStatusOutput{Status: task.Status}
	if task.Status == taskFailed {
		out.Reason = &failureView{task.Reason, byRegion(task.UsedBy)}
	}
	return out, c.Authorize(action, task.RoleARN)
}

func byRegion(arns []string) (usages []regionUsage) {
	regions := map[string][]string{}
	for _, resource := range arns {
		parsed, _ := arn.Parse(resource) // what is not an ARN is listed under no Region
		regions[parsed.Region] = append(regions[parsed.Region], resource)
	}
	for _, region := range slices.Sorted(maps.Keys(regions)) {
		usages = append(usages, regionUsage{region, regions[region]})
	}
	return usages
}
