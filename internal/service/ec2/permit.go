package ec2

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// request is the member that nearly every input has.
type request struct{ DryRun bool }

// target is a resource that an action touches. It need not exist: a caller without
// permission must not learn whether it does.
type target struct {
	kind kind
	id   string
	keys []api.Key // beyond those of its stored state
}

func (k kind) target(id string, keys ...api.Key) target { return target{k, id, keys} }

// permit authorizes an action on each target, and then ends a dry run.
func (r request) permit(c *api.Call, action string, targets ...target) error {
	for _, t := range targets {
		if err := t.authorize(c, action); err != nil {
			return err
		}
	}
	return r.endDryRun()
}

// permitListing is permit for the actions that IAM cannot narrow to a resource.
func (r request) permitListing(c *api.Call, action string) error {
	if err := c.Authorize("ec2:"+action, "*", api.NewKey("ec2:Region", c.Scope.Region)); err != nil {
		return err
	}
	return r.endDryRun()
}

func (r request) endDryRun() error {
	if r.DryRun {
		return dryRunOperation.Errorf("Request would have succeeded, but DryRun flag is set.")
	}
	return nil
}

func (t target) authorize(c *api.Call, action string) error {
	tags, err := tagsOf(c, t.id)
	if err != nil {
		return err
	}
	keys := slices.Concat(t.keys, api.ResourceTagKeys(tags), api.TagKeys("ec2:ResourceTag/", tags))
	keys = append(keys, api.NewKey("ec2:Region", c.Scope.Region))
	if t.kind.inVPC {
		ids, err := store.Values[string](c.Tx, "SELECT vpc_id FROM "+t.kind.table+" WHERE scope = $1 AND id = $2", c.Scope, t.id)
		if err != nil {
			return err
		}
		if len(ids) > 0 {
			keys = append(keys, api.NewKey("ec2:Vpc", vpcKind.arn(c.Scope, ids[0])))
		}
	}
	return c.Authorize("ec2:"+action, t.kind.arn(c.Scope, t.id), keys...)
}

// creation is the members that every input which makes a resource has.
type creation struct {
	request
	TagSpecifications []struct {
		ResourceType string
		Tags         []tag
	}
}

// permitCreate authorizes making a resource within its parents, and tagging it. It returns the tags.
func (in creation) permitCreate(c *api.Call, action string, k kind, parents ...target) (tagSet, error) {
	var requested []tag
	for _, spec := range in.TagSpecifications {
		requested = append(requested, spec.Tags...)
	}
	keys := api.RequestTagKeys(setOf(requested))
	if err := (request{}).permit(c, action, append(parents, k.target("*", keys...))...); err != nil {
		return nil, err
	}
	if len(requested) > 0 {
		if err := k.target("*", append(keys, api.NewKey("ec2:CreateAction", action))...).authorize(c, "CreateTags"); err != nil {
			return nil, err
		}
	}
	for _, spec := range in.TagSpecifications {
		if spec.ResourceType != k.name {
			return nil, invalidValue.Errorf("'%s' is not a valid taggable resource type for this operation; it makes a %s.", spec.ResourceType, k.name)
		}
	}
	if err := checkTags(requested); err != nil {
		return nil, err
	}
	return setOf(requested), in.endDryRun()
}
