package guardduty

import (
	"net/http"
	"slices"
	"strings"
)

const (
	anonymous = "system:anonymous"

	medium = 5
	high   = 8
)

// verdict is what a rule makes of an event.
type verdict struct {
	Type     string
	Severity float64
	Title    string
	// Object sets apart the findings of one type and one user. Events that agree on it count towards one finding.
	Object string
}

// judge applies every rule.
func judge(e auditEvent) (all []verdict) {
	if !e.succeeded() || e.dryRun() {
		return nil
	}
	object := e.ObjectRef.Namespace + "/" + e.ObjectRef.Resource + "/" + e.ObjectRef.Name
	if b := e.createdBinding(); b != nil {
		// Every API server makes this one for itself.
		builtIn := e.User.Username == "system:apiserver" && e.ObjectRef.Name == "system:public-info-viewer"
		if !builtIn && slices.ContainsFunc(b.Subjects, subject.isAnonymous) {
			all = append(all, verdict{"Policy:Kubernetes/AnonymousAccessGranted", high, "A role was bound to anonymous users.", object})
		}
		if b.grantsAdmin() && slices.ContainsFunc(b.Subjects, subject.isDefaultAccount) {
			all = append(all, verdict{"Policy:Kubernetes/AdminAccessToDefaultServiceAccount", high, "An admin role was bound to a default service account.", object})
		}
	}
	if ref := e.ObjectRef; ref.Resource == "pods" && ref.Subresource == "exec" && ref.Namespace == "kube-system" && e.ResponseStatus.Code == http.StatusSwitchingProtocols {
		all = append(all, verdict{"Execution:Kubernetes/ExecInKubeSystemPod", medium, "A command was run in a pod of kube-system.", object})
	}
	if e.actingAs() == anonymous && !isPublic(e.url().Path) {
		tactic, severity := tacticOf(e)
		all = append(all, verdict{tactic + ":Kubernetes/SuccessfulAnonymousAccess", severity, "An anonymous user's request succeeded.", ""})
	}
	return all
}

func (s subject) isAnonymous() bool {
	return s == subject{"User", anonymous} || s == subject{"Group", "system:unauthenticated"}
}

func (s subject) isDefaultAccount() bool {
	return s == subject{"ServiceAccount", "default"} ||
		s.Kind == "User" && strings.HasPrefix(s.Name, "system:serviceaccount:") && strings.HasSuffix(s.Name, ":default")
}

func (b binding) grantsAdmin() bool {
	return b.RoleRef.Kind == "ClusterRole" && (b.RoleRef.Name == "cluster-admin" || b.RoleRef.Name == "admin")
}

func isPublic(path string) bool {
	root, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return slices.Contains([]string{"healthz", "livez", "readyz", "version"}, root)
}

// tacticOf is Slipway's own sorting. AWS names the tactics, and does not say which calls belong to each.
func tacticOf(e auditEvent) (tactic string, severity float64) {
	switch {
	case !e.writes() && e.ObjectRef.Resource == "secrets", e.ObjectRef.Subresource == "token":
		return "CredentialAccess", high
	case !e.writes():
		return "Discovery", medium
	case e.deletes() && e.ObjectRef.Resource == "events":
		return "DefenseEvasion", high
	case e.Verb == "create":
		return "Persistence", high
	}
	return "Impact", high
}
