package cloudformation

import (
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
)

// maxTimeoutMinutes is 30 days.
const maxTimeoutMinutes = 43_200

type operationOutput struct{ StackID, OperationID string }

var validToken = lazy.Regexp(`^[a-zA-Z0-9][-a-zA-Z0-9]*$`)

// once runs a command unless this client token has run it, and returns the id of what it made.
func once(c *api.Call, token api.ClientToken, command func() (string, error)) (string, error) {
	if token.Token != "" && (len(token.Token) > 128 || !validToken.MatchString(token.Token)) {
		return "", invalid.Errorf("A client token has at most 128 letters, digits and hyphens.")
	}
	token.Operation = serviceName + ":" + token.Operation
	replay, err := c.Replay(token)
	if err != nil || replay.SameArguments {
		return replay.ID, err
	}
	if replay.ID != "" {
		return "", tokenAlreadyExists.Errorf("The client token %s was used for another request.", token.Token)
	}
	id, err := command()
	if err != nil {
		return "", err
	}
	return id, c.Remember(token, id)
}

// operate is once for a command that begins an operation on a stack that exists.
func (st *stack) operate(c *api.Call, name, token string, in any, command func() error) (operationOutput, error) {
	id, err := once(c, api.ClientToken{Operation: name + "/" + st.ID, Token: token, Arguments: in}, func() (string, error) {
		err := command()
		return st.OperationID, err
	})
	return operationOutput{st.ID, id}, err
}

type createStackInput struct {
	deployInput
	DisableRollback             *bool
	OnFailure                   onFailure
	TimeoutInMinutes            *int
	EnableTerminationProtection bool
	RetainExceptOnCreate        bool
	ClientRequestToken          string
}

func (in createStackInput) operation(now time.Time) (op operation, err error) {
	op = operation{Token: in.ClientRequestToken, RetainExceptOnCreate: in.RetainExceptOnCreate}
	if minutes := in.TimeoutInMinutes; minutes != nil {
		if *minutes < 1 || *minutes > maxTimeoutMinutes {
			return op, invalid.Errorf("TimeoutInMinutes must be from 1 to %d.", maxTimeoutMinutes)
		}
		op.TimeoutMinutes, op.Deadline = *minutes, now.Add(time.Duration(*minutes)*time.Minute)
	}
	op.OnFailure, err = failureMode(in.OnFailure, in.DisableRollback)
	return op, err
}

func (s *Service) createStack(c *api.Call, in createStackInput) (out operationOutput, err error) {
	taken, err := lookUp(c, "CreateStack", in.StackName, in.keys()...)
	if err != nil {
		return out, err
	}
	op, err := in.operation(c.Now)
	if err != nil {
		return out, err
	}
	out.StackID, err = once(c, api.ClientToken{Operation: "CreateStack/" + in.StackName, Token: in.ClientRequestToken, Arguments: in}, func() (string, error) {
		if taken != nil {
			return "", alreadyExists.Errorf("Stack [%s] already exists", in.StackName)
		}
		st, err := newStack(c, in.StackName)
		if err != nil {
			return "", err
		}
		p, err := s.propose(c, st, in.deployInput, false)
		if err != nil {
			return "", err
		}
		st.Protected, op.Actor = in.EnableTerminationProtection, p.actor
		err = st.deploy(c, p.deployment, op)
		out.OperationID = st.OperationID
		return st.ID, err
	})
	return out, err
}

type updateStackInput struct {
	deployInput
	UsePreviousTemplate  bool
	DisableRollback      bool
	RetainExceptOnCreate bool
	ClientRequestToken   string
}

func (s *Service) updateStack(c *api.Call, in updateStackInput) (operationOutput, error) {
	st, err := find(c, "UpdateStack", in.StackName, in.keys()...)
	if err != nil {
		return operationOutput{}, err
	}
	return st.operate(c, "UpdateStack", in.ClientRequestToken, in, func() error {
		if !st.Status.updatable() {
			return st.wrongStatus("updated")
		}
		p, err := s.propose(c, st, in.deployInput, in.UsePreviousTemplate)
		if err != nil {
			return err
		}
		if p.idle {
			return invalid.Errorf("No updates are to be performed.")
		}
		op := operation{Actor: p.actor, Token: in.ClientRequestToken, OnFailure: rollBack, RetainExceptOnCreate: in.RetainExceptOnCreate}
		if in.DisableRollback {
			op.OnFailure = doNothing
		}
		return st.deploy(c, p.deployment, op)
	})
}

// stackRequest is what the commands share that take no template.
type stackRequest struct {
	StackName          string `wire:",required"`
	RoleARN            string
	ClientRequestToken string
}

type deleteStackInput struct {
	stackRequest
	RetainResources []string
	DeletionMode    string
}

func (s *Service) deleteStack(c *api.Call, in deleteStackInput) (api.None, error) {
	st, err := lookUp(c, "DeleteStack", in.StackName, roleKeys(in.RoleARN)...)
	if err != nil || st == nil || st.Status == deleteInProgress || st.Status == deleteComplete {
		return api.None{}, err
	}
	_, err = st.operate(c, "DeleteStack", in.ClientRequestToken, in, func() (err error) {
		op := operation{Token: in.ClientRequestToken, Skip: in.RetainResources, Force: in.DeletionMode == "FORCE_DELETE_STACK"}
		if err := in.check(c, st, op); err != nil {
			return err
		}
		if op.Actor, err = s.actorFor(c, st, in.RoleARN); err != nil {
			return err
		}
		return st.beginDeletion(c, op)
	})
	return api.None{}, err
}

func (in deleteStackInput) check(c *api.Call, st *stack, op operation) error {
	switch {
	case !op.Force && in.DeletionMode != "" && in.DeletionMode != "STANDARD":
		return invalid.Errorf("DeletionMode must be STANDARD or FORCE_DELETE_STACK.")
	case st.Protected:
		return invalid.Errorf("Stack [%s] cannot be deleted while TerminationProtection is enabled", st.Name)
	case st.Status.working() && st.Status != createInProgress && st.Status != rollbackInProgress:
		return invalid.Errorf("Stack [%s] cannot be deleted while in status %s", st.Name, st.Status)
	case (op.Force || len(op.Skip) > 0) && st.Status != deleteFailed:
		return invalid.Errorf("Invalid operation on stack [%s]. RetainResources and FORCE_DELETE_STACK are only for a stack in the DELETE_FAILED state.", st.ID)
	}
	return checkSkipped(c, st, "RetainResources", op.Skip, func(r receipt) bool { return !r.gone() })
}

// beginDeletion withdraws the stack's exports first. If one is in use, the request succeeds as on AWS, and the stack stays as it was.
func (st *stack) beginDeletion(c *api.Call, op operation) error {
	refusal, err := delegate.Refusal(st.publish(c.Tx, nil))
	if err != nil {
		return err
	}
	if refusal != nil {
		was := st.Status
		if err := st.enter(c, deleteInProgress, userInitiated); err != nil {
			return err
		}
		return st.enter(c, was, "Delete canceled. "+refusal.Message)
	}
	if err := changeSets.DeleteAll(c.Tx, "WHERE stack_id = $1", st.ID); err != nil {
		return err
	}
	st.Deleted = c.Now
	return st.begin(c, op, deleteInProgress)
}

func checkSkipped(c *api.Call, st *stack, member string, names []string, eligible func(receipt) bool) error {
	if len(names) == 0 {
		return nil
	}
	all, err := receipts.All(c.Tx, "WHERE stack_id = $1 AND standing <> $2", st.ID, ended)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(all, func(r receipt) bool { return r.LogicalID == name && eligible(r) }) {
			return invalid.Errorf("%.300s in %s is not a resource of the stack, or not in a state for that.", name, member)
		}
	}
	return nil
}

type protectionInput struct {
	StackName                   string `wire:",required"`
	EnableTerminationProtection *bool  `wire:",required"`
}

type protectionOutput struct{ StackID string }

func updateTerminationProtection(c *api.Call, in protectionInput) (protectionOutput, error) {
	st, err := find(c, "UpdateTerminationProtection", in.StackName)
	if err != nil {
		return protectionOutput{}, err
	}
	if st.Status == deleteInProgress || st.Status == deleteComplete {
		return protectionOutput{}, st.wrongStatus("updated")
	}
	st.Protected = *in.EnableTerminationProtection
	return protectionOutput{st.ID}, stacks.Update(c.Tx, *st)
}
