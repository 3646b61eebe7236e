package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The names of Slipway's own users. They are for logs and flow control, and grant nothing.
const (
	executorUser = "eks:slipway-executor"
	observerUser = "eks:slipway-observer"
)

// authorizeEpoch never leaves the decision to RBAC, so that no binding can let a fenced executor in.
func authorizeEpoch(tx *store.Tx, clusterID, number string, r accesspolicy.Request) (verdict, error) {
	epoch, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return verdict{}, err
	}
	if epoch == executor.ObserverEpoch {
		if observerMay(r) {
			return allow(""), nil
		}
		return deny("Slipway's observer may only read, and not Secrets"), nil
	}
	err = reconcile.Lease{Resource: clusterID, Epoch: epoch}.Check(tx)
	if errors.Is(err, reconcile.ErrFenced) {
		return deny(fmt.Sprintf("epoch %d no longer holds the cluster's lease", epoch)), nil
	}
	if err != nil {
		return verdict{}, err
	}
	return allow(""), nil
}

func observerMay(r accesspolicy.Request) bool {
	if r.Verb == "create" {
		return r.Group == "authorization.k8s.io" && r.FullResource() == "subjectaccessreviews"
	}
	// A GET of exec, attach or a proxy is no mere read.
	return reads(r) && r.Resource != "secrets" && slices.Contains([]string{"", "status", "scale", "log"}, r.Subresource)
}

var flowSchemas = client.NewKind[flowcontrolv1.FlowSchema](flowcontrolv1.SchemeGroupVersion, "flowschemas", "FlowSchema")

// exemptObserver takes the observer out of the API server's queues. A request keeps its place there while
// it is authorized, so enough of them at once would all wait for a read of aws-auth that waits for them.
func exemptObserver(ctx context.Context, e *executor.Executor, _ cluster.Cluster) error {
	all := []string{"*"}
	_, err := flowSchemas.In(e.Kube, "").Create(ctx, &flowcontrolv1.FlowSchema{
		ObjectMeta: metav1.ObjectMeta{Name: "eks-exempt"},
		Spec: flowcontrolv1.FlowSchemaSpec{
			PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: flowcontrolv1.PriorityLevelConfigurationNameExempt},
			MatchingPrecedence:         2,
			Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
				Subjects:      []flowcontrolv1.Subject{{Kind: flowcontrolv1.SubjectKindUser, User: &flowcontrolv1.UserSubject{Name: observerUser}}},
				ResourceRules: []flowcontrolv1.ResourcePolicyRule{{Verbs: all, APIGroups: all, Resources: all, Namespaces: all, ClusterScope: true}},
			}},
		},
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("exempting the authorizer's requests from flow control: %w", err)
	}
	return nil
}
