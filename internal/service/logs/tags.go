package logs

import "github.com/slipway-k8s/slipway/internal/aws/api"

// tagged names a group for the tagging commands, of which an older set takes a name and a newer one an ARN.
type tagged struct{ action, name, suffix string }

func (t tagged) add(c *api.Call, tags map[string]string, tooMany api.Code) (out api.None, err error) {
	g, err := open(c, t.action, t.name, t.suffix, api.RequestTagKeys(tags)...)
	if err != nil {
		return out, err
	}
	if g.Tags, err = api.MergeTags(g.Tags, tags, invalidParameter, tooMany); err != nil {
		return out, err
	}
	return out, groups.Update(c.Tx, g)
}

func (t tagged) remove(c *api.Call, keys []string) (out api.None, err error) {
	g, err := open(c, t.action, t.name, t.suffix, api.NewKey("aws:TagKeys", keys...))
	if err != nil {
		return out, err
	}
	for _, key := range keys {
		delete(g.Tags, key)
	}
	return out, groups.Update(c.Tx, g)
}

type tagsOutput struct {
	Tags map[string]string `wire:",always"`
}

func (t tagged) list(c *api.Call) (tagsOutput, error) {
	g, err := open(c, t.action, t.name, t.suffix)
	return tagsOutput{g.Tags}, err
}

type resourceInput struct {
	ResourceARN string `wire:",required"`
}

func (in resourceInput) tagged(c *api.Call, action string) (tagged, error) {
	name, ok := nameIn(c.Scope, in.ResourceARN)
	if !ok {
		return tagged{}, validation.Errorf("Invalid resourceArn: it must be the ARN, without a trailing :*, of a log group in this account and Region.")
	}
	return tagged{action: action, name: name}, nil
}

type tagResourceInput struct {
	resourceInput
	Tags map[string]string `wire:",required"`
}

func tagResource(c *api.Call, in tagResourceInput) (api.None, error) {
	t, err := in.tagged(c, "TagResource")
	if err != nil {
		return api.None{}, err
	}
	return t.add(c, in.Tags, tooManyTags)
}

type untagResourceInput struct {
	resourceInput
	TagKeys []string
}

func untagResource(c *api.Call, in untagResourceInput) (api.None, error) {
	t, err := in.tagged(c, "UntagResource")
	if err != nil {
		return api.None{}, err
	}
	return t.remove(c, in.TagKeys)
}

func listTagsForResource(c *api.Call, in resourceInput) (tagsOutput, error) {
	t, err := in.tagged(c, "ListTagsForResource")
	if err != nil {
		return tagsOutput{}, err
	}
	return t.list(c)
}

type tagGroupInput struct {
	groupInput
	Tags map[string]string `wire:",required"`
}

func tagLogGroup(c *api.Call, in tagGroupInput) (api.None, error) {
	return tagged{"TagLogGroup", in.LogGroupName, wholeGroup}.add(c, in.Tags, invalidParameter)
}

type untagGroupInput struct {
	groupInput
	Tags []string `wire:",required"`
}

func untagLogGroup(c *api.Call, in untagGroupInput) (api.None, error) {
	return tagged{"UntagLogGroup", in.LogGroupName, wholeGroup}.remove(c, in.Tags)
}

func listTagsLogGroup(c *api.Call, in groupInput) (tagsOutput, error) {
	return tagged{"ListTagsLogGroup", in.LogGroupName, wholeGroup}.list(c)
}
