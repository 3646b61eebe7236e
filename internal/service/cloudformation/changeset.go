package cloudformation

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/store"
)

// execution is a change set's ExecutionStatus.
type execution string

const (
	available         = execution("AVAILABLE")
	unavailable       = execution("UNAVAILABLE")
	obsolete          = execution("OBSOLETE")
	executeInProgress = execution("EXECUTE_IN_PROGRESS")
	executeComplete   = execution("EXECUTE_COMPLETE")
	executeFailed     = execution("EXECUTE_FAILED")
)

type changeSetFacts struct {
	ID          string    `db:"id" wire:"ChangeSetId"`
	StackID     string    `db:"stack_id"`
	Name        string    `db:"name" wire:"ChangeSetName"`
	Description string    `db:"description"`
	Created     time.Time `db:"created" wire:"CreationTime"`
	Status      status    `db:"status"`
	Reason      string    `db:"reason" wire:"StatusReason"`
	Execution   execution `db:"execution" wire:"ExecutionStatus"`
	StackName   string
}

type changeSet struct {
	changeSetFacts
	DeploymentID string        `db:"deployment_id"`
	RoleARN      string        `db:"role_arn"`
	OnFailure    onFailure     `db:"on_failure"` // empty if the request did not say
	Changes      []plan.Change `db:"changes"`
}

var changeSets = store.NewTable[changeSet]("cfn_change_sets", "id")

// notExecuted selects the change sets that still hold their names.
const notExecuted = "execution <> 'EXECUTE_COMPLETE' AND execution <> 'EXECUTE_FAILED'"

// finishChangeSet records how the operation that a change set began has ended.
func finishChangeSet(tx *store.Tx, st *stack) error {
	outcome := executeFailed
	if st.Status == createComplete || st.Status == updateComplete {
		outcome = executeComplete
	}
	return tx.Exec("UPDATE cfn_change_sets SET execution = $2 WHERE id = $1 AND execution = $3", st.ChangeSetID, outcome, executeInProgress)
}

// changeSetRef names a change set by its ARN, or by its name and its stack.
type changeSetRef struct {
	ChangeSetName string `wire:",required"`
	StackName     string
}

func (ref changeSetRef) find(c *api.Call, action string) (st *stack, cs changeSet, err error) {
	if strings.HasPrefix(ref.ChangeSetName, "arn:") {
		cs, err = changeSets.One(c.Tx, "WHERE id = $1 AND stack_id IN (SELECT id FROM cfn_stacks WHERE scope = $2)", ref.ChangeSetName, c.Scope)
		if err == nil {
			st, err = find(c, action, cs.StackID, changeSetKey(cs.Name))
		}
	} else if ref.StackName == "" {
		err = invalid.Errorf("StackName must be specified if ChangeSetName is not specified as an ARN.")
	} else if st, err = find(c, action, ref.StackName, changeSetKey(ref.ChangeSetName)); err == nil {
		cs, err = changeSets.One(c.Tx, "WHERE stack_id = $1 AND name = $2 ORDER BY created DESC", st.ID, ref.ChangeSetName)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = changeSetNotFound.Errorf("ChangeSet [%.300s] does not exist", ref.ChangeSetName)
	}
	return st, cs, err
}

func changeSetKey(name string) api.Key { return api.NewKey("cloudformation:ChangeSetName", name) }

type describeChangeSetInput struct{ changeSetRef }

type changeView struct {
	Type           string
	ResourceChange plan.Change
}

type describeChangeSetOutput struct {
	changeSetFacts
	Parameters       []parameter
	Capabilities     []string `wire:",always"`
	NotificationARNs []string `wire:",always"`
	Tags             []tag
	OnStackFailure   onFailure
	Changes          []changeView `wire:",always"`
}

// pending holds `aws cloudformation deploy` until the second after which it named its change set is over.
// A next deploy would otherwise choose the same name, which on AWS no deploy is fast enough to do.
func (out *describeChangeSetOutput) pending() bool { return out.Name == deployName(time.Now()) }

func deployName(at time.Time) string {
	return "awscli-cloudformation-package-deploy-" + strconv.FormatInt(at.Unix(), 10)
}

func describeChangeSet(c *api.Call, in describeChangeSetInput) (out describeChangeSetOutput, err error) {
	st, cs, err := in.find(c, "DescribeChangeSet")
	if err != nil {
		return out, err
	}
	d, err := deployments.Get(c.Tx, cs.DeploymentID)
	cs.StackName = st.Name
	out = describeChangeSetOutput{changeSetFacts: cs.changeSetFacts, Parameters: d.shownParameters(), Capabilities: d.Capabilities, Tags: tagList(d.Tags), OnStackFailure: cs.OnFailure}
	for _, change := range cs.Changes {
		out.Changes = append(out.Changes, changeView{"Resource", change})
	}
	return out, err
}

type listChangeSetsOutput struct {
	Summaries []changeSetFacts `wire:",always"`
	NextToken string
}

func listChangeSets(c *api.Call, in stackPageInput) (out listChangeSetsOutput, err error) {
	st, err := find(c, "ListChangeSets", in.StackName)
	if err != nil {
		return out, err
	}
	all, err := changeSets.All(c.Tx, "WHERE stack_id = $1 AND "+notExecuted, st.ID)
	if err != nil {
		return out, err
	}
	l := api.Listing{Name: "ListChangeSets/" + st.ID, Token: in.NextToken, Limit: pageSize, Invalid: invalid}
	all, out.NextToken, err = api.Page(c.Scope, l, all, func(cs changeSet) string { return cs.Name })
	for _, cs := range all {
		cs.StackName = st.Name
		out.Summaries = append(out.Summaries, cs.changeSetFacts)
	}
	return out, err
}
