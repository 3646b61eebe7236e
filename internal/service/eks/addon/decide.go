package addon

import (
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// outcome is what came of one attempt at an add-on's step.
type outcome struct {
	err     error        // nil if every request succeeded
	health  apply.Health // for the steps that look at pods
	waiting bool         // whether objects that are to go are still there
}

// verdict is what to store about an outcome.
type verdict struct {
	addon   addon
	gone    bool                // whether the add-on is deleted
	ended   string              // the id of the Update that ends now
	failure *eksapi.UpdateError // nil if that Update succeeded
}

// commanded begins the work that a command asks for.
func (a addon) commanded(status Status, first step, now time.Time) addon {
	a.Generation++
	a.Status, a.Issue, a.ModifiedAt = status, Issue{}, now
	return a.proceed(first, now)
}

func (a addon) proceed(next step, now time.Time) addon {
	a.Step, a.Deadline = next, now.Add(patience)
	return a
}

// decide moves an add-on on by the outcome of its step. An add-on that it returns unchanged is to wait or try again.
func decide(a addon, seen outcome, now time.Time) verdict {
	overdue := !now.Before(a.Deadline)
	switch a.Step {
	case stopped:
		return verdict{addon: a}
	case keeping:
		return verdict{addon: a.kept(seen)}
	case removing, releasing:
		// No deadline holds here: a finalizer may take as long as it likes.
		if permanent(seen.err) {
			return a.halt(DeleteFailed, issueOf(seen.err))
		}
		if seen.err == nil {
			a.Issue = Issue{}
		} else if apply.WebhookDown(seen.err) {
			a.Issue = issueOf(seen.err)
		}
		return verdict{addon: a, gone: seen.err == nil && !seen.waiting}
	}
	switch {
	case permanent(seen.err) || seen.err != nil && overdue:
		return a.fail(issueOf(seen.err), now)
	case seen.err != nil:
		return verdict{addon: a}
	}
	switch a.Step {
	case checking:
		return verdict{addon: a.proceed(applying, now)}
	case applying:
		a.Installed = a.Installed || a.UpdateID == ""
		return verdict{addon: a.proceed(awaiting, now)}
	case reverting:
		return verdict{addon: a.proceed(awaitingPrior, now)}
	}
	return a.awaited(seen.health, overdue, now)
}

// awaited judges the pods of a manifest that has been applied.
func (a addon) awaited(health apply.Health, overdue bool, now time.Time) verdict {
	hopeless := overdue || health.State == apply.Crashing
	switch {
	case health.State == apply.Ready:
	case health.State == apply.Unschedulable && a.PriorStatus != Active:
		// Nothing that worked was lost, and only a node can help.
	case hopeless && a.UpdateID == "":
		// A new add-on has nothing to go back to, and its pods may yet recover.
	case hopeless:
		return a.fail(shortfall(health), now)
	default:
		return verdict{addon: a}
	}
	cause := a.Issue
	if a.Step == awaiting && a.UpdateID != "" {
		a.Version, a.Config, a.RoleARN, a.Manifest, a.Installed = a.NextVersion, a.NextConfig, a.NextRoleARN, a.NextManifest, true
	}
	a.ModifiedAt = now
	return a.reporting(health).settle(keeping, cause)
}

// fail gives up on the current step.
func (a addon) fail(issue Issue, now time.Time) verdict {
	switch {
	case a.UpdateID == "":
		return a.halt(CreateFailed, issue)
	case a.Step == reverting || a.Step == awaitingPrior:
		both := a.Issue
		both.Message = fmt.Sprintf("The update failed: %s\nThe rollback failed too: %s", a.Message, issue.Message)
		return a.halt(UpdateFailed, both)
	case a.Step == checking && a.PriorStatus.failed():
		return a.halt(a.PriorStatus, issue)
	case a.Step == checking:
		// Only a dry run has happened, so there is nothing to roll back.
		a.Status = a.PriorStatus
		return a.settle(keeping, issue)
	case !a.Installed:
		return a.halt(UpdateFailed, issue)
	}
	a.Issue = issue
	return verdict{addon: a.proceed(reverting, now)}
}

// halt leaves the add-on as it is until the next command.
func (a addon) halt(status Status, issue Issue) verdict {
	a.Status, a.Issue = status, issue
	return a.settle(stopped, issue)
}

// settle ends the running change. Its Update, if it has one, fails with the cause unless that is zero.
func (a addon) settle(next step, cause Issue) verdict {
	v := verdict{ended: a.UpdateID}
	if cause.Code != "" {
		v.failure = cause.updateError()
	}
	a.Step, a.Deadline, a.UpdateID, a.PriorStatus = next, time.Time{}, "", ""
	a.NextVersion, a.NextConfig, a.NextRoleARN, a.NextManifest = "", "", "", nil
	v.addon = a
	return v
}

// kept reports on an add-on at rest. A cluster that cannot be asked says nothing about its pods.
func (a addon) kept(seen outcome) addon {
	switch {
	case seen.err != nil && issueOf(seen.err).Code != clusterUnreachable:
		a.Status, a.Issue = Degraded, issueOf(seen.err)
	case seen.err == nil && seen.health.State != apply.Unobserved:
		a = a.reporting(seen.health)
	}
	return a
}

func (a addon) reporting(health apply.Health) addon {
	a.Status, a.Issue = Active, Issue{}
	if health.State != apply.Ready {
		a.Status, a.Issue = Degraded, shortfall(health)
	}
	return a
}
