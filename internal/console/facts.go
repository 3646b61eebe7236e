package console

import "time"

// Access is who may use a cluster, and which roles its pods get.
type Access struct {
	Mode       string
	Holders    []Holder
	Faults     []string
	Identities []PodIdentity
}

// Holder is one way into a cluster.
type Holder struct {
	Principal, Through, Detail string
	Username                   string
	Groups                     []string
	Rights                     []Right
	Void                       string // why it lets nobody in, if that is so
}

// Right is an access policy, or a role that RBAC binds to a holder's user or group.
type Right struct{ Name, Scope, Via string }

// PodIdentity is the role of a service account's pods.
type PodIdentity struct{ Namespace, ServiceAccount, RoleARN, TargetRoleARN string }

// Addons is a cluster's add-ons.
type Addons struct {
	All     []Addon
	Silence string // why their workloads are not known, if that is so
}

// Addon is an add-on with what it runs.
type Addon struct {
	Name, Version, RoleARN string
	Managed                bool
	State                  State
	Issue                  string
	Workloads              []Workload
}

// Workload is a Deployment or a DaemonSet.
type Workload struct {
	Kind, Name    string
	Ready, Wanted int
	Pods          []Pod
}

// State says whether the workload has its pods.
func (w Workload) State() State {
	switch {
	case w.Wanted == 0:
		return State{Idle, "No pods wanted"}
	case w.Ready < w.Wanted:
		return State{Warn, "Short of pods"}
	}
	return State{Good, "Ready"}
}

// Findings is what GuardDuty has found in a cluster.
type Findings struct {
	Watched bool
	All     []Finding
}

// Finding is one of GuardDuty's findings.
type Finding struct {
	ID, Type, Title string
	Severity        float64
	Count           int
	LastSeen        time.Time
	User, Request   string
}

// State is the finding's severity in GuardDuty's words.
func (f Finding) State() State {
	switch {
	case f.Severity >= 7:
		return State{Bad, "High"}
	case f.Severity >= 4:
		return State{Warn, "Medium"}
	}
	return State{Idle, "Low"}
}

// CallFilter chooses among API calls.
type CallFilter string

// The filters.
const (
	AllCalls CallFilter = ""
	Changes  CallFilter = "changes"
	Denials  CallFilter = "denials"
)

// Call is an API call, or a request that a cluster refused.
type Call struct {
	RequestID, Service, Operation string
	Time                          time.Time
	Caller, Account, Region       string
	Source, UserAgent             string
	Resources                     []string
	Request                       string // JSON without secrets
	ErrorCode, Message            string
	Denied                        bool
	Explanation                   string
}

// Name is the call as a policy would name it.
func (c Call) Name() string {
	switch {
	case c.Service == "":
		return "Unidentified request"
	case c.Operation == "":
		return c.Service
	}
	return c.Service + ":" + c.Operation
}

// State is how the call ended.
func (c Call) State() State {
	switch {
	case c.Denied:
		return State{Bad, "Denied"}
	case c.ErrorCode != "":
		return State{Warn, c.ErrorCode}
	}
	return State{Good, "Succeeded"}
}
