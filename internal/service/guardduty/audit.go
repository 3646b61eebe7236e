package guardduty

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// auditEvent is what the rules read of a Kubernetes audit event.
type auditEvent struct {
	AuditID          string
	RequestURI       string
	Verb             string
	User             auditUser
	ImpersonatedUser *auditUser
	SourceIPs        []string
	UserAgent        string
	ObjectRef        struct{ APIGroup, Resource, Subresource, Namespace, Name string }
	ResponseStatus   struct{ Code int }
	RequestObject    json.RawMessage // a binding, or the options of a deletion

	RequestReceivedTimestamp time.Time
	StageTimestamp           time.Time
}

type auditUser struct {
	Username, UID string
	Groups        []string
	Extra         map[string][]string
}

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	Kind     string
	RoleRef  struct{ Kind, Name string }
	Subjects []subject
}

type subject struct{ Kind, Name string }

// parseEvent skips, without decoding them, the many events that no rule could match.
func parseEvent(line []byte) (e auditEvent, ok bool) {
	mentions := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	ok = (mentions(anonymous) || mentions(`"roleRef"`) || mentions(`"exec"`)) && json.Unmarshal(line, &e) == nil
	return e, ok
}

// actingAs is the user whose rights the request used.
func (e auditEvent) actingAs() string {
	if e.ImpersonatedUser != nil {
		return e.ImpersonatedUser.Username
	}
	return e.User.Username
}

func (e auditEvent) succeeded() bool {
	return e.ResponseStatus.Code == http.StatusSwitchingProtocols || e.ResponseStatus.Code/100 == 2
}

func (e auditEvent) deletes() bool { return e.Verb == "delete" || e.Verb == "deletecollection" }

func (e auditEvent) writes() bool {
	return e.deletes() || e.Verb == "create" || e.Verb == "update" || e.Verb == "patch"
}

func (e auditEvent) url() *url.URL {
	u, err := url.ParseRequestURI(e.RequestURI)
	if err != nil {
		return &url.URL{}
	}
	return u
}

// dryRun believes the parameter only where the API server honours it, so adding it hides nothing that happened.
func (e auditEvent) dryRun() bool {
	if !e.writes() || e.ObjectRef.Resource == "" || slices.Contains([]string{"exec", "attach", "portforward", "proxy"}, e.ObjectRef.Subresource) {
		return false
	}
	if e.deletes() && len(e.RequestObject) > 0 {
		var options struct{ DryRun []string }
		return json.Unmarshal(e.RequestObject, &options) == nil && len(options.DryRun) > 0
	}
	return e.url().Query().Get("dryRun") != ""
}

// createdBinding returns nil for any other request.
func (e auditEvent) createdBinding() *binding {
	var b binding
	if e.Verb != "create" || e.ObjectRef.APIGroup != "rbac.authorization.k8s.io" || json.Unmarshal(e.RequestObject, &b) != nil {
		return nil
	}
	return &b
}
