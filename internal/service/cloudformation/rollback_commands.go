package cloudformation

import "github.com/slipway-k8s/slipway/internal/aws/api"

type cancelInput struct {
	StackName          string `wire:",required"`
	ClientRequestToken string
}

func cancelUpdateStack(c *api.Call, in cancelInput) (api.None, error) {
	st, err := find(c, "CancelUpdateStack", in.StackName)
	if err != nil {
		return api.None{}, err
	}
	_, err = st.operate(c, "CancelUpdateStack", in.ClientRequestToken, in, func() error {
		if st.Status != updateInProgress {
			return invalid.Errorf("CancelUpdateStack cannot be called from current stack status, %s.", st.Status)
		}
		st.Failure, st.OnFailure = "Stack update cancelled by the user.", rollBack
		c.Tx.Notify(changed, st.ID)
		return stacks.Update(c.Tx, *st)
	})
	return api.None{}, err
}

type rollbackInput struct {
	stackRequest
	RetainExceptOnCreate bool
}

func (s *Service) rollbackStack(c *api.Call, in rollbackInput) (operationOutput, error) {
	st, err := find(c, "RollbackStack", in.StackName, roleKeys(in.RoleARN)...)
	if err != nil {
		return operationOutput{}, err
	}
	return st.operate(c, "RollbackStack", in.ClientRequestToken, in, func() (err error) {
		if !st.Status.halted() {
			return st.wrongStatus("rolled back")
		}
		op := operation{Token: in.ClientRequestToken, RetainExceptOnCreate: in.RetainExceptOnCreate}
		if op.Actor, err = s.actorFor(c, st, in.RoleARN); err != nil {
			return err
		}
		return st.begin(c, op, st.turnBack())
	})
}

// turnBack points the stack at its last good deployment, and returns the status in which it goes there.
func (st *stack) turnBack() status {
	if st.StableID == "" {
		return rollbackInProgress
	}
	st.DeploymentID = st.StableID
	return updateRollbackInProgress
}

type continueInput struct {
	stackRequest
	ResourcesToSkip []string
}

func (s *Service) continueUpdateRollback(c *api.Call, in continueInput) (api.None, error) {
	st, err := find(c, "ContinueUpdateRollback", in.StackName, roleKeys(in.RoleARN)...)
	if err != nil {
		return api.None{}, err
	}
	_, err = st.operate(c, "ContinueUpdateRollback", in.ClientRequestToken, in, func() (err error) {
		if st.Status != updateRollbackFailed {
			return st.wrongStatus("rolled back further")
		}
		if err := checkSkipped(c, st, "ResourcesToSkip", in.ResourcesToSkip, func(r receipt) bool { return r.Status == updateFailed }); err != nil {
			return err
		}
		op := operation{Token: in.ClientRequestToken, Skip: in.ResourcesToSkip, RetainExceptOnCreate: st.RetainExceptOnCreate}
		if op.Actor, err = s.actorFor(c, st, in.RoleARN); err != nil {
			return err
		}
		return st.begin(c, op, updateRollbackInProgress)
	})
	return api.None{}, err
}
