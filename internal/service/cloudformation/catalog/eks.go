package catalog

import (
	"fmt"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

const (
	eksNotFound = "ResourceNotFoundException"
	eksInUse    = "ResourceInUseException"
)

// eksState is what the descriptions of EKS's resources share.
type eksState struct {
	Status string
	Health struct {
		Issues []struct{ Code, Message string }
	}
	Tags map[string]string
}

func (s eksState) state() eksState { return s }

func (s eksState) problem(id string) error {
	text := id + " is " + s.Status + "."
	for _, issue := range s.Health.Issues {
		text += " " + issue.Code + ": " + issue.Message
	}
	return resource.NotStabilized.Errorf("%s", text)
}

type stateful interface{ state() eksState }

// awaitActive is the step that waits for a new resource. One that is DEGRADED may still recover, until the limit.
func awaitActive[P any, V stateful](describe func(*run) (V, error), limit time.Duration) resource.Step[P] {
	return func(r *run, _, _ P) (bool, error) {
		v, err := describe(r)
		s := v.state()
		if err != nil || s.Status == "ACTIVE" {
			return true, err
		}
		if strings.HasSuffix(s.Status, "FAILED") || s.Status == "DELETING" || overdue(r, limit) {
			return false, s.problem(r.ID)
		}
		return false, nil
	}
}

// watchDeletion is the Deleting of a resource whose deletion can fail.
func watchDeletion[V stateful](describe func(*run) (V, error)) func(*run) error {
	return func(r *run) error {
		v, err := describe(r)
		if s := v.state(); s.Status == "DELETE_FAILED" {
			return s.problem(r.ID)
		}
		return err
	}
}

// eksUpdate is the step that starts one of EKS's updates and waits for it. The input function returns nil if
// there is nothing to do. It sees the resource as it is, so a rollback skips what was never changed.
// The subject names the resource to DescribeUpdate.
func eksUpdate[P, V any](operation string, describe func(*run) (V, error), subject func(*run) in, input func(r *run, live V, old, p P) in) resource.Step[P] {
	return func(r *run, old, p P) (bool, error) {
		if r.Note != "" {
			return updateEnded(r, subject(r))
		}
		live, err := describe(r)
		if err != nil {
			return false, err
		}
		request := input(r, live, old, p)
		if request == nil {
			return true, nil
		}
		r.Note, err = getText(r, operation, request, "Update", "Id")
		return false, err
	}
}

func updateEnded(r *run, subject in) (bool, error) {
	subject["UpdateId"] = r.Note
	u, err := get[struct {
		Status, Type string
		Errors       []struct{ ErrorCode, ErrorMessage string }
	}](r, "eks:DescribeUpdate", subject, "Update")
	if err != nil || u.Status == "InProgress" || u.Status == "Successful" {
		return u.Status == "Successful", err
	}
	text := fmt.Sprintf("The %s %s of %s ended as %s.", u.Type, r.Note, r.ID, u.Status)
	for _, e := range u.Errors {
		text += " " + e.ErrorCode + ": " + e.ErrorMessage
	}
	return false, resource.NotStabilized.Errorf("%s", text)
}

// wanted reports whether a setting was changed to something that the resource does not have yet.
func wanted[T any](live, old, next T) bool {
	return !resource.Same(old, next) && !resource.Same(live, next)
}

func retagEKS(r *run, arn string, old, own map[string]string) error {
	set, removed := r.TagChanges(old, own)
	b := batch{r: r}
	b.when(removed != nil, "eks:UntagResource", in{"ResourceArn": arn, "TagKeys": removed})
	b.when(set != nil, "eks:TagResource", in{"ResourceArn": arn, "Tags": set})
	return b.err
}

// inCluster lists a cluster's resources of one type.
func inCluster[T any](r *run, operation, cluster, member string, identifier func(T) string) ([]string, error) {
	if cluster == "" {
		return nil, resource.InvalidRequest.Errorf("This listing needs a resource model with ClusterName.")
	}
	items, err := all[T](r, operation, in{"ClusterName": cluster}, member)
	return mapped(items, identifier), err
}
