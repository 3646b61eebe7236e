package cloudformation

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type resourceFacts struct {
	LogicalResourceID, PhysicalResourceID, ResourceType, ResourceStatusReason string
	ResourceStatus                                                            status
	DriftInformation                                                          struct{ StackResourceDriftStatus string }
}

func (r *receipt) facts() resourceFacts {
	f := resourceFacts{LogicalResourceID: r.LogicalID, PhysicalResourceID: r.Ref, ResourceType: r.Spec.Type, ResourceStatus: r.Status, ResourceStatusReason: r.Reason}
	f.DriftInformation.StackResourceDriftStatus = notChecked
	return f
}

type resourceSummary struct {
	resourceFacts
	LastUpdatedTimestamp time.Time
}

type listResourcesOutput struct {
	StackResourceSummaries []resourceSummary `wire:",always"`
	NextToken              string
}

func listStackResources(c *api.Call, in stackPageInput) (out listResourcesOutput, err error) {
	st, err := find(c, "ListStackResources", in.StackName)
	if err != nil {
		return out, err
	}
	all, err := currentReceipts(c.Tx, st.ID)
	if err != nil {
		return out, err
	}
	l := api.Listing{Name: "ListStackResources/" + st.ID, Token: in.NextToken, Limit: pageSize, Invalid: invalid}
	all, out.NextToken, err = api.Page(c.Scope, l, all, func(r receipt) string { return r.LogicalID })
	for _, r := range all {
		out.StackResourceSummaries = append(out.StackResourceSummaries, resourceSummary{r.facts(), r.Updated})
	}
	return out, err
}

type describeResourceInput struct {
	StackName         string `wire:",required"`
	LogicalResourceID string `wire:",required"`
}

type resourceDetail struct {
	resourceSummary
	StackID, StackName, Metadata string
}

type describeResourceOutput struct{ StackResourceDetail resourceDetail }

func describeStackResource(c *api.Call, in describeResourceInput) (out describeResourceOutput, err error) {
	st, err := find(c, "DescribeStackResource", in.StackName)
	if err != nil {
		return out, err
	}
	r, err := receipts.One(c.Tx, "WHERE stack_id = $1 AND logical_id = $2 AND standing = $3", st.ID, in.LogicalResourceID, current)
	if errors.Is(err, store.ErrNotFound) {
		return out, invalid.Errorf("Resource %.300s does not exist for stack %s", in.LogicalResourceID, in.StackName)
	} else if err != nil {
		return out, err
	}
	metadata := []byte("{}")
	if r.Spec.Metadata != nil {
		metadata, err = json.Marshal(r.Spec.Metadata)
	}
	return describeResourceOutput{resourceDetail{resourceSummary{r.facts(), r.Updated}, st.ID, st.Name, string(metadata)}}, err
}

type describeResourcesInput struct{ StackName, LogicalResourceID, PhysicalResourceID string }

type resourceView struct {
	resourceFacts
	StackID, StackName string
	Timestamp          time.Time
}

type describeResourcesOutput struct {
	StackResources []resourceView `wire:",always"`
}

func describeStackResources(c *api.Call, in describeResourcesInput) (out describeResourcesOutput, err error) {
	name, err := in.stack(c)
	if err != nil {
		return out, err
	}
	st, err := find(c, "DescribeStackResources", name)
	if err != nil {
		return out, err
	}
	all, err := currentReceipts(c.Tx, st.ID)
	all = slices.DeleteFunc(all, func(r receipt) bool { return in.LogicalResourceID != "" && r.LogicalID != in.LogicalResourceID })
	// As on AWS, there is no second page: ListStackResources has the rest.
	for _, r := range all[:min(len(all), pageSize)] {
		out.StackResources = append(out.StackResources, resourceView{r.facts(), st.ID, st.Name, r.Updated})
	}
	return out, err
}

func (in describeResourcesInput) stack(c *api.Call) (string, error) {
	if (in.StackName == "") == (in.PhysicalResourceID == "") {
		return "", invalid.Errorf("Either StackName or PhysicalResourceId must be specified, and not both.")
	}
	if in.StackName != "" {
		return in.StackName, nil
	}
	id, err := store.Value[string](c.Tx, `SELECT s.id FROM cfn_receipts r JOIN cfn_stacks s ON s.id = r.stack_id
		WHERE r.ref = $1 AND r.standing = $2 AND s.scope = $3 AND s.status <> 'DELETE_COMPLETE' ORDER BY r.updated DESC LIMIT 1`, in.PhysicalResourceID, current, c.Scope)
	if errors.Is(err, store.ErrNotFound) {
		err = invalid.Errorf("Stack for %.300s does not exist", in.PhysicalResourceID)
	}
	return id, err
}
