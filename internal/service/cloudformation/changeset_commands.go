package cloudformation

import (
	"cmp"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
)

const (
	changeSetFailed = status("FAILED")
	// noChanges is in AWS's words, which the AWS CLI and eksctl look for.
	noChanges = "The submitted information didn't contain changes. Submit different information to create a change set."
)

type createChangeSetInput struct {
	deployInput
	ChangeSetName           string `wire:",required"`
	ChangeSetType           string
	Description             string
	UsePreviousTemplate     bool
	OnStackFailure          onFailure
	IncludeNestedStacks     bool // there are none to include
	ImportExistingResources bool
	ClientToken             string
}

type createChangeSetOutput struct{ ID, StackID string }

func (s *Service) createChangeSet(c *api.Call, in createChangeSetInput) (out createChangeSetOutput, err error) {
	st, err := lookUp(c, "CreateChangeSet", in.StackName, append(in.keys(), changeSetKey(in.ChangeSetName))...)
	if err != nil {
		return out, err
	}
	if err := in.check(); err != nil {
		return out, err
	}
	if len(in.Tags) == 0 {
		in.Tags = nil // `aws cloudformation deploy` sends an empty list when it is given no tags
	}
	out.ID, err = once(c, api.ClientToken{Operation: "CreateChangeSet/" + in.StackName, Token: in.ClientToken, Arguments: in}, func() (string, error) {
		if st, err = in.target(c, st); err != nil {
			return "", err
		}
		return s.addChangeSet(c, st, in)
	})
	if st != nil {
		out.StackID = st.ID
	}
	return out, err
}

func (in createChangeSetInput) check() error {
	switch kind := cmp.Or(in.ChangeSetType, "UPDATE"); {
	case kind == "IMPORT" || in.ImportExistingResources:
		return api.NotBuilt("importing resources into a stack")
	case kind != "CREATE" && kind != "UPDATE":
		return invalid.Errorf("ChangeSetType must be CREATE or UPDATE.")
	case kind == "UPDATE" && in.OnStackFailure == deleteAfter:
		return invalid.Errorf("OnStackFailure can be DELETE only for a change set that creates its stack.")
	case len(in.Description) > 1024:
		return invalid.Errorf("Description may have at most 1024 bytes.")
	}
	_, err := failureMode(in.OnStackFailure, nil)
	return cmp.Or(err, checkName("ChangeSetName", in.ChangeSetName))
}

// target returns the stack that the change set is for, which it makes if it must.
func (in createChangeSetInput) target(c *api.Call, st *stack) (*stack, error) {
	switch creates := in.ChangeSetType == "CREATE"; {
	case st == nil && creates:
		st, err := newStack(c, in.StackName)
		if err != nil {
			return nil, err
		}
		return st, st.enter(c, reviewInProgress, userInitiated)
	case st == nil:
		return nil, invalid.Errorf("Stack [%.300s] does not exist", in.StackName)
	case creates && st.Status != reviewInProgress:
		return nil, invalid.Errorf("Stack [%s] already exists and cannot be created again with the changeSet [%s].", st.Name, in.ChangeSetName)
	case !creates && !st.Status.updatable():
		return nil, st.wrongStatus("updated")
	}
	return st, nil
}

func (s *Service) addChangeSet(c *api.Call, st *stack, in createChangeSetInput) (string, error) {
	if n, err := changeSets.Count(c.Tx, "WHERE stack_id = $1 AND name = $2 AND "+notExecuted, st.ID, in.ChangeSetName); err != nil {
		return "", err
	} else if n > 0 {
		return "", alreadyExists.Errorf("ChangeSet [%s] already exists", in.ChangeSetName)
	}
	n, err := changeSets.Count(c.Tx, "WHERE stack_id = $1", st.ID)
	if err != nil {
		return "", err
	}
	if err := changeSetQuota.Check(c.Tx, n+1, limitExceeded); err != nil {
		return "", err
	}
	p, err := s.propose(c, st, in.deployInput, in.UsePreviousTemplate)
	if err != nil {
		return "", err
	}
	cs := changeSet{DeploymentID: p.ID, RoleARN: in.RoleARN, OnFailure: in.OnStackFailure, Changes: p.changes, changeSetFacts: changeSetFacts{
		ID: c.Scope.ARN(serviceName, "changeSet/"+in.ChangeSetName+"/"+uuid.NewString()), StackID: st.ID, Name: in.ChangeSetName,
		Description: in.Description, Created: c.Now, Status: createComplete, Execution: available,
	}}
	if p.idle {
		cs.Status, cs.Reason, cs.Execution = changeSetFailed, noChanges, unavailable
	}
	return cs.ID, changeSets.Insert(c.Tx, cs)
}

type executeChangeSetInput struct {
	changeSetRef
	DisableRollback      *bool
	RetainExceptOnCreate bool
	ClientRequestToken   string
}

func (s *Service) executeChangeSet(c *api.Call, in executeChangeSetInput) (api.None, error) {
	st, cs, err := in.find(c, "ExecuteChangeSet")
	if err != nil {
		return api.None{}, err
	}
	_, err = st.operate(c, "ExecuteChangeSet", in.ClientRequestToken, in, func() (err error) {
		if cs.Execution != available || !st.Status.updatable() && st.Status != reviewInProgress {
			return invalidChangeSetStatus.Errorf("ChangeSet [%s] cannot be executed in its current execution status of [%s], with its stack in %s.", cs.ID, cs.Execution, st.Status)
		}
		op := operation{Token: in.ClientRequestToken, ChangeSetID: cs.ID, RetainExceptOnCreate: in.RetainExceptOnCreate}
		if op.OnFailure, err = failureMode(cs.OnFailure, in.DisableRollback); err != nil {
			return err
		}
		// Whoever made the change set had to be allowed to pass its role.
		if op.Actor, err = delegate.For(c, s.config.Sessions, cmp.Or(cs.RoleARN, st.RoleARN), st.ID); err != nil {
			return err
		}
		return st.execute(c, cs, op)
	})
	return api.None{}, err
}

// execute deletes the stack's other change sets, as AWS does.
func (st *stack) execute(c *api.Call, cs changeSet, op operation) error {
	d, err := deployments.Get(c.Tx, cs.DeploymentID)
	if err != nil {
		return err
	}
	if err := changeSets.DeleteAll(c.Tx, "WHERE stack_id = $1 AND id <> $2", st.ID, cs.ID); err != nil {
		return err
	}
	cs.Execution = executeInProgress
	if err := changeSets.Update(c.Tx, cs); err != nil {
		return err
	}
	return st.deploy(c, d, op)
}

func deleteChangeSet(c *api.Call, in changeSetRef) (api.None, error) {
	st, cs, err := in.find(c, "DeleteChangeSet")
	if changeSetNotFound.Is(err) && st != nil {
		return api.None{}, nil
	} else if err != nil {
		return api.None{}, err
	}
	if cs.Execution == executeInProgress {
		return api.None{}, invalidChangeSetStatus.Errorf("ChangeSet [%s] cannot be deleted while it is being executed.", cs.ID)
	}
	if err := changeSets.Delete(c.Tx, cs.ID); err != nil {
		return api.None{}, err
	}
	return api.None{}, st.forgetDeployments(c.Tx)
}
