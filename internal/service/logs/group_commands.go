package logs

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/logs/bulk"
	"github.com/slipway-k8s/slipway/internal/store"
)

type groupInput struct {
	LogGroupName string `wire:",required"`
}

type createGroupInput struct {
	groupInput
	LogGroupClass             string
	DeletionProtectionEnabled bool
	Tags                      map[string]string
}

func createLogGroup(c *api.Call, in createGroupInput) (out api.None, err error) {
	g := group{
		ID: newID(), Scope: c.Scope, Name: in.LogGroupName, Class: cmp.Or(in.LogGroupClass, standardClass),
		Protected: in.DeletionProtectionEnabled, Tags: in.Tags, CreatedAt: c.Now,
	}
	if err := authorizeCreation(c, g); err != nil {
		return out, err
	}
	if err := checkGroupName(g.Name); err != nil {
		return out, err
	}
	if g.Tags, err = api.MergeTags(nil, g.Tags, invalidParameter, invalidParameter); err != nil {
		return out, err
	}
	if strings.HasPrefix(g.Name, "aws/") {
		return out, invalidParameter.Errorf("A log group name cannot start with aws/.")
	}
	if g.Class != standardClass && g.Class != infrequentClass {
		return out, api.NotBuilt("the log group class %s", g.Class)
	}
	if _, err := groupNamed(c.Tx, c.Scope, g.Name); err == nil {
		return out, alreadyExists.Errorf("The specified log group already exists")
	} else if !errors.Is(err, store.ErrNotFound) {
		return out, err
	}
	return out, addGroup(c.Tx, g)
}

// authorizeCreation asks, for a group with tags, for either of the two tagging actions as well.
func authorizeCreation(c *api.Call, g group) error {
	keys := api.RequestTagKeys(g.Tags)
	if err := c.Authorize("logs:CreateLogGroup", g.arn()+wholeGroup, keys...); err != nil || len(g.Tags) == 0 {
		return err
	}
	if c.Authorize("logs:TagLogGroup", g.arn()+wholeGroup, keys...) == nil {
		return nil
	}
	return c.Authorize("logs:TagResource", g.arn(), keys...)
}

func deleteLogGroup(c *api.Call, in groupInput) (out api.None, err error) {
	g, err := open(c, "DeleteLogGroup", in.LogGroupName, wholeGroup)
	if err != nil {
		return out, err
	}
	if g.Protected {
		return out, validation.Errorf("The log group %s has deletion protection enabled. Disable it first.", g.Name)
	}
	c.Tx.Notify(sweepDue, "")
	return out, groups.Delete(c.Tx, g.ID)
}

type protectionInput struct {
	LogGroupIdentifier        string `wire:",required"`
	DeletionProtectionEnabled *bool  `wire:",required"`
}

func putDeletionProtection(c *api.Call, in protectionInput) (out api.None, err error) {
	g, err := groupRef{LogGroupIdentifier: in.LogGroupIdentifier}.open(c, "PutLogGroupDeletionProtection", wholeGroup)
	if err != nil {
		return out, err
	}
	g.Protected = *in.DeletionProtectionEnabled
	return out, groups.Update(c.Tx, g)
}

var retentions = []int{1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}

type retentionInput struct {
	groupInput
	RetentionInDays int `wire:",required"`
}

func putRetentionPolicy(c *api.Call, in retentionInput) (out api.None, err error) {
	g, err := open(c, "PutRetentionPolicy", in.LogGroupName, wholeGroup)
	if err != nil {
		return out, err
	}
	if !slices.Contains(retentions, in.RetentionInDays) {
		return out, invalidParameter.Errorf("retentionInDays is %d, and must be one of %v.", in.RetentionInDays, retentions)
	}
	g.RetentionDays = in.RetentionInDays
	c.Tx.Notify(sweepDue, "")
	return out, groups.Update(c.Tx, g)
}

func deleteRetentionPolicy(c *api.Call, in groupInput) (out api.None, err error) {
	g, err := open(c, "DeleteRetentionPolicy", in.LogGroupName, wholeGroup)
	if err != nil {
		return out, err
	}
	g.RetentionDays = 0
	return out, groups.Update(c.Tx, g)
}

type describeGroupsInput struct {
	LogGroupNamePrefix  string
	LogGroupNamePattern string
	LogGroupIdentifiers []string
	LogGroupClass       string
	Limit               *int
	NextToken           string
}

type describeGroupsOutput struct {
	LogGroups []groupDescription `wire:",always"`
	NextToken string
}

type groupDescription struct {
	LogGroupName              string
	ARN                       string
	LogGroupARN               string
	LogGroupClass             string
	CreationTime              int64
	RetentionInDays           int `wire:",omitzero"`
	MetricFilterCount         int
	StoredBytes               int64
	DeletionProtectionEnabled bool
	Incarnation               string `wire:"-"`
}

func (in describeGroupsInput) selects(g group) bool {
	return strings.HasPrefix(g.Name, in.LogGroupNamePrefix) && strings.Contains(g.Name, in.LogGroupNamePattern) &&
		cmp.Or(in.LogGroupClass, g.Class) == g.Class &&
		(len(in.LogGroupIdentifiers) == 0 || slices.Contains(in.LogGroupIdentifiers, g.Name) || slices.Contains(in.LogGroupIdentifiers, g.arn()))
}

func (s *Service) describeLogGroups(c *api.Call, in describeGroupsInput) (out describeGroupsOutput, err error) {
	if err := c.Authorize("logs:DescribeLogGroups", group{Scope: c.Scope}.arn()+wholeGroup); err != nil {
		return out, err
	}
	if in.LogGroupNamePrefix != "" && in.LogGroupNamePattern != "" {
		return out, invalidParameter.Errorf("LogGroup name prefix and LogGroup name pattern are mutually exclusive parameters.")
	}
	listing := api.Listing{Name: "DescribeLogGroups", Token: in.NextToken, Invalid: invalidParameter}
	if listing.Limit, err = pageSize(in.Limit, 50); err != nil {
		return out, err
	}
	// Every character of a name sorts before the tilde.
	all, err := groups.All(c.Tx, "WHERE scope = $1 AND name >= $2 AND name < $3", c.Scope, in.LogGroupNamePrefix, in.LogGroupNamePrefix+"~")
	if err != nil {
		return out, err
	}
	all = slices.DeleteFunc(all, func(g group) bool { return !in.selects(g) })
	if all, out.NextToken, err = api.Page(c.Scope, listing, all, func(g group) string { return g.Name }); err != nil {
		return out, err
	}
	out.LogGroups, err = store.Load(c.Tx.Context(), s.config.Bulk, func(tx *store.Tx) ([]groupDescription, error) { return describeGroups(tx, all) })
	return out, err
}

func describeGroups(bulkTx *store.Tx, all []group) ([]groupDescription, error) {
	descriptions := make([]groupDescription, len(all))
	for i, g := range all {
		size, err := bulk.Size(bulkTx, g.ID)
		if err != nil {
			return nil, err
		}
		descriptions[i] = groupDescription{
			LogGroupName: g.Name, ARN: g.arn() + ":*", LogGroupARN: g.arn(), LogGroupClass: g.Class, CreationTime: g.CreatedAt.UnixMilli(),
			RetentionInDays: g.RetentionDays, StoredBytes: size, DeletionProtectionEnabled: g.Protected, Incarnation: strconv.FormatInt(g.ID, 10),
		}
	}
	return descriptions, nil
}
