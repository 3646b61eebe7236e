package cloudformation

import "strings"

// status is that of a stack or of a resource.
type status string

const (
	createInProgress = status("CREATE_IN_PROGRESS")
	createFailed     = status("CREATE_FAILED")
	createComplete   = status("CREATE_COMPLETE")
	updateInProgress = status("UPDATE_IN_PROGRESS")
	updateFailed     = status("UPDATE_FAILED")
	updateComplete   = status("UPDATE_COMPLETE")
	deleteInProgress = status("DELETE_IN_PROGRESS")
	deleteFailed     = status("DELETE_FAILED")
	deleteComplete   = status("DELETE_COMPLETE")
	deleteSkipped    = status("DELETE_SKIPPED")

	reviewInProgress         = status("REVIEW_IN_PROGRESS")
	rollbackInProgress       = status("ROLLBACK_IN_PROGRESS")
	rollbackFailed           = status("ROLLBACK_FAILED")
	rollbackComplete         = status("ROLLBACK_COMPLETE")
	updateCleanup            = status("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
	updateRollbackInProgress = status("UPDATE_ROLLBACK_IN_PROGRESS")
	updateRollbackFailed     = status("UPDATE_ROLLBACK_FAILED")
	updateRollbackCleanup    = status("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS")
	updateRollbackComplete   = status("UPDATE_ROLLBACK_COMPLETE")
)

// working reports whether the engine has something to do.
func (s status) working() bool {
	return strings.HasSuffix(string(s), "_IN_PROGRESS") && s != reviewInProgress
}

func (s status) failed() bool { return strings.HasSuffix(string(s), "_FAILED") }

// halted reports a stack that failed with rollback disabled.
func (s status) halted() bool { return s == createFailed || s == updateFailed }

func (s status) updatable() bool {
	return s == createComplete || s == updateComplete || s == updateRollbackComplete || s.halted()
}

// onFailure is what becomes of a stack whose deployment fails.
type onFailure string

const (
	rollBack    = onFailure("ROLLBACK")
	doNothing   = onFailure("DO_NOTHING")
	deleteAfter = onFailure("DELETE")
)

// failureMode joins the two ways in which a request can say what to do. Either may be unset.
func failureMode(named onFailure, disableRollback *bool) (onFailure, error) {
	switch {
	case named != "" && disableRollback != nil:
		return "", invalid.Errorf("You can specify either DisableRollback or OnFailure, but not both.")
	case named == rollBack, named == doNothing, named == deleteAfter:
		return named, nil
	case named != "":
		return "", invalid.Errorf("OnFailure must be %s, %s or %s.", doNothing, rollBack, deleteAfter)
	case disableRollback != nil && *disableRollback:
		return doNothing, nil
	}
	return rollBack, nil
}
