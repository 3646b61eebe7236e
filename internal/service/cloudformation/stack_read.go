package cloudformation

import (
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type stackFacts struct {
	StackID, StackName, StackStatusReason       string
	StackStatus                                 status
	CreationTime, LastUpdatedTime, DeletionTime time.Time
	DriftInformation                            struct{ StackDriftStatus string }
}

func (st *stack) facts() stackFacts {
	f := stackFacts{
		StackID: st.ID, StackName: st.Name, StackStatus: st.Status, StackStatusReason: st.Reason,
		CreationTime: st.Created, LastUpdatedTime: st.Updated, DeletionTime: st.Deleted,
	}
	f.DriftInformation.StackDriftStatus = notChecked
	return f
}

const notChecked = "NOT_CHECKED"

type stackView struct {
	stackFacts
	ChangeSetID, Description, RoleARN            string
	Parameters                                   []parameter
	Capabilities                                 []string
	Outputs                                      []output
	Tags                                         []tag
	NotificationARNs                             []string `wire:",always"`
	RollbackConfiguration                        struct{}
	DisableRollback, EnableTerminationProtection bool
	RetainExceptOnCreate                         bool `wire:",omitzero"`
	TimeoutInMinutes                             int  `wire:",omitzero"`
}

type describeStacksInput struct{ StackName, NextToken string }

type describeStacksOutput struct {
	Stacks    []stackView `wire:",always"`
	NextToken string
}

func (out *describeStacksOutput) pending() bool {
	return len(out.Stacks) == 1 && out.Stacks[0].StackStatus.working()
}

func describeStacks(c *api.Call, in describeStacksInput) (out describeStacksOutput, err error) {
	var page []stack
	if in.StackName != "" {
		st, err := find(c, "DescribeStacks", in.StackName)
		if err != nil {
			return out, err
		}
		page = []stack{*st}
	} else if page, out.NextToken, err = pageOfStacks(c, "DescribeStacks", in.NextToken, nil); err != nil {
		return out, err
	}
	for _, st := range page {
		d, err := st.deployment(c.Tx)
		if err != nil {
			return out, err
		}
		out.Stacks = append(out.Stacks, stackView{
			stackFacts: st.facts(), ChangeSetID: st.ChangeSetID, Description: d.Description, RoleARN: st.RoleARN,
			Parameters: d.shownParameters(), Capabilities: d.Capabilities, Outputs: st.Outputs, Tags: tagList(d.Tags),
			DisableRollback: st.OnFailure == doNothing, EnableTerminationProtection: st.Protected,
			RetainExceptOnCreate: st.RetainExceptOnCreate, TimeoutInMinutes: st.TimeoutMinutes,
		})
	}
	return out, nil
}

// pageOfStacks lists the newest first. Only ListStacks shows deleted stacks.
func pageOfStacks(c *api.Call, action, token string, filter []status) ([]stack, string, error) {
	if err := c.Authorize(serviceName+":"+action, "*"); err != nil {
		return nil, "", err
	}
	where := "WHERE scope = $1"
	if action != "ListStacks" || len(filter) > 0 && !slices.Contains(filter, deleteComplete) {
		where += " AND status <> 'DELETE_COMPLETE'"
	}
	all, err := stacks.All(c.Tx, where, c.Scope)
	if err != nil {
		return nil, "", err
	}
	all = slices.DeleteFunc(all, func(st stack) bool { return len(filter) > 0 && !slices.Contains(filter, st.Status) })
	l := api.Listing{Name: fmt.Sprint(action, filter), Token: token, Limit: pageSize, Invalid: invalid}
	return api.Page(c.Scope, l, all, func(st stack) string { return newestFirst(st.Created.UnixMicro()) + st.ID })
}

type listStacksInput struct {
	StackStatusFilter []status
	NextToken         string
}

type stackSummary struct {
	stackFacts
	TemplateDescription string
}

type listStacksOutput struct {
	StackSummaries []stackSummary `wire:",always"`
	NextToken      string
}

func listStacks(c *api.Call, in listStacksInput) (out listStacksOutput, err error) {
	page, next, err := pageOfStacks(c, "ListStacks", in.NextToken, in.StackStatusFilter)
	if err != nil {
		return out, err
	}
	out.NextToken = next
	for _, st := range page {
		d, err := st.deployment(c.Tx)
		if err != nil {
			return out, err
		}
		out.StackSummaries = append(out.StackSummaries, stackSummary{st.facts(), d.Description})
	}
	return out, nil
}
