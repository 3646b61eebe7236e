package nodegroup

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
)

// joinTimeout is how long a worker has to become Ready, once its host has its programs.
const joinTimeout = 15 * time.Minute

// The codes of health issues.
const (
	nodeCreationFailure       = "NodeCreationFailure"
	insufficientFreeAddresses = "InsufficientFreeAddresses"
	launchFailures            = "AsgInstanceLaunchFailures"
	clusterUnreachable        = "ClusterUnreachable"
)

// view is what one pass sees of a provisioned group that has neither failed nor is being deleted.
type view struct {
	Now     time.Time
	Status  status
	Issues  []issue
	Desired int
	Workers []workerView
	Rolling bool // a version update runs, and its rollout decides how that ends

	LaunchFailure *issue // of the latest launch, while the Auto Scaling group is short of instances
	Unreachable   string // why the nodes could not be listed, if they could not
}

type workerView struct {
	progress
	Leaving    bool // it is being terminated, or only its Node is left
	Machine    fleet.Status
	Registered bool // it has a Node
	Ready      bool
	Diagnosis  string // why it is not Ready, once it is overdue
}

func (w workerView) overdue(now time.Time) bool {
	return !w.Leaving && !w.Ready && !w.Deadline.IsZero() && !now.Before(w.Deadline)
}

// outcome is what a group's rows should say.
type outcome struct {
	Status   status
	Issues   []issue
	Progress []progress
	Recheck  time.Duration // until the next deadline, or 0
}

// health is how a group's workers stand.
type health struct {
	issues  []issue
	fatal   bool // an issue ends a creation; a host that refuses a machine may yet find room
	settled bool // it has the desired number of nodes, all Ready
}

// decide also gives the workers of v their new deadlines.
func decide(v view) outcome {
	var o outcome
	for i, w := range v.Workers {
		w.Deadline = v.deadline(w)
		v.Workers[i] = w
		o.Progress = append(o.Progress, w.progress)
		o.Recheck = sooner(o.Recheck, w.Deadline.Sub(v.Now))
	}
	if o.Status = v.Status; !v.Rolling {
		o.Status, o.Issues = v.next(v.health())
	}
	return o
}

func (v view) deadline(w workerView) time.Time {
	switch {
	case w.Leaving || w.Ready || w.Machine.Phase == fleet.Installing:
		return time.Time{}
	case w.Deadline.IsZero() && (v.Unreachable == "" || v.Status != active):
		// An API server that does not answer is no evidence against the nodes of a healthy group.
		return v.Now.Add(joinTimeout)
	}
	return w.Deadline
}

func (v view) health() health {
	var h health
	if v.staying() > v.Desired {
		return h // Auto Scaling has yet to choose which go, and may choose those in trouble
	}
	if v.LaunchFailure != nil {
		h.issues, h.fatal = []issue{*v.LaunchFailure}, true
	}
	ready := 0
	for _, w := range v.Workers {
		switch {
		case w.Leaving:
		case w.Ready:
			ready++
		case w.overdue(v.Now) && v.Unreachable != "":
			h.add(clusterUnreachable, "The cluster's API server does not answer: "+v.Unreachable, w.InstanceID)
			h.fatal = true
		case w.overdue(v.Now):
			h.add(nodeCreationFailure, "Instances failed to join the kubernetes cluster: "+w.Diagnosis, w.InstanceID)
			h.fatal = true
		case w.Machine.Phase == fleet.Failed:
			h.add(nodeCreationFailure, "The host cannot start the instances: "+w.Machine.Problem, w.InstanceID)
		}
	}
	h.settled = ready == v.Desired && ready == len(v.Workers)
	return h
}

func (v view) staying() (count int) {
	for _, w := range v.Workers {
		if !w.Leaving {
			count++
		}
	}
	return count
}

// add names all the instances with one problem in one issue.
func (h *health) add(code, message, instanceID string) {
	i := slices.IndexFunc(h.issues, func(i issue) bool { return i.Code == code && i.Message == message })
	if i < 0 {
		i, h.issues = len(h.issues), append(h.issues, issue{Code: code, Message: message})
	}
	h.issues[i].ResourceIDs = append(h.issues[i].ResourceIDs, instanceID)
}

func (v view) next(h health) (status, []issue) {
	switch {
	case h.settled:
		return active, nil
	case v.Status == creating && h.fatal:
		return createFailed, h.issues
	case v.Status == creating:
		return creating, h.issues
	case len(h.issues) > 0:
		return degraded, h.issues
	case v.Status == degraded:
		return degraded, v.Issues // until the nodes are back
	}
	return v.Status, nil
}

// evidence is what is known about a worker that is not Ready.
type evidence struct {
	Machine    fleet.Status
	Blocked    error // what keeps its packets from the API server, if anything does
	Registered bool
	NodeSays   string // the message of its Ready condition
	Programs   []fleet.ProgramStatus
	KubeletLog string // its end
}

// diagnosis picks the cause that lies nearest the root.
func (e evidence) diagnosis() string {
	if e.Machine.Phase == fleet.Failed {
		return e.Machine.Problem
	}
	if e.Machine.Phase != fleet.Running {
		return fmt.Sprintf("the machine is %s", e.Machine.Phase)
	}
	if e.Blocked != nil {
		return "the node cannot reach the API server: " + e.Blocked.Error()
	}
	for _, p := range e.Programs {
		if p.Exits > 0 && (!p.Running || !e.Registered) {
			return fmt.Sprintf("%s ended with %s: %s", p.Name, p.LastExit, p.LastLine)
		}
	}
	if e.Registered {
		return "the node is not Ready: " + e.NodeSays
	}
	if log := strings.TrimSpace(strings.ToValidUTF8(e.KubeletLog, "")); log != "" {
		return "the kubelet has not registered, and last wrote: " + log[strings.LastIndexByte(log, '\n')+1:]
	}
	return "the kubelet has not started"
}
