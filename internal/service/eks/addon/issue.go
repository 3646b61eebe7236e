package addon

import (
	"errors"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// AWS's codes for an add-on's issues. Each is also a code of an Update's error.
const (
	admissionDenied       = "AdmissionRequestDenied"
	clusterUnreachable    = "ClusterUnreachable"
	configurationConflict = "ConfigurationConflict"
	insufficientReplicas  = "InsufficientNumberOfReplicas"
	resourceNotFound      = "K8sResourceNotFound"
)

// rivalError reports an object that two add-ons both have in their manifests.
type rivalError struct{ entry }

func (e rivalError) Error() string {
	return fmt.Sprintf("%s belongs to the add-on %s", e.ref(), e.Addon)
}

func conflicting(err error) bool {
	_, field := errors.AsType[*apply.ConflictError](err)
	_, object := errors.AsType[rivalError](err)
	return field || object
}

// permanent reports whether trying again would meet the same answer.
func permanent(err error) bool { return conflicting(err) || apply.Rejected(err) }

func issueOf(err error) Issue {
	var refs []apply.Ref
	failures, _ := errors.AsType[apply.Errors](err)
	for _, f := range failures {
		refs = append(refs, f.Ref)
	}
	switch {
	case conflicting(err):
		return newIssue(configurationConflict, "Conflicts found when trying to apply. Will not continue due to resolve conflicts mode. Conflicts: "+err.Error(), refs...)
	case apply.Rejected(err) || apply.WebhookDown(err):
		return newIssue(admissionDenied, err.Error(), refs...)
	case apply.Missing(err):
		return newIssue(resourceNotFound, err.Error(), refs...)
	}
	return newIssue(clusterUnreachable, err.Error(), refs...)
}

func shortfall(h apply.Health) Issue {
	message := fmt.Sprintf("The add-on is unhealthy because it doesn't have the desired number of replicas. %s: %s", h.Object, h.Diagnosis)
	return newIssue(insufficientReplicas, message, h.Object)
}

// newIssue makes a message fit to store: it may quote whatever a container printed.
func newIssue(code, message string, refs ...apply.Ref) Issue {
	issue := Issue{Code: code, Message: fmt.Sprintf("%.4000s", strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "?"))}
	for _, r := range refs {
		issue.ResourceIDs = append(issue.ResourceIDs, r.String())
	}
	return issue
}

func (i Issue) updateError() *eksapi.UpdateError {
	return &eksapi.UpdateError{ErrorCode: i.Code, ErrorMessage: i.Message, ResourceIDs: i.ResourceIDs}
}
