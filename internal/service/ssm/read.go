package ssm

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// batch is the most parameters in one request or reply.
const batch = 10

type parameter struct {
	Scope    api.Scope `db:"scope" wire:"-"`
	Name     string    `db:"name"`
	Type     string    `db:"type"`
	Value    string    `db:"value"`
	Version  int       `db:"version"`
	Modified time.Time `db:"modified" wire:"LastModifiedDate"`

	ModifiedBy  string            `db:"modified_by" wire:"-"`
	Description string            `db:"description" wire:"-"`
	Pattern     string            `db:"pattern" wire:"-"` // that every value must match, if not empty
	Tags        map[string]string `db:"tags" wire:"-"`
}

var parameters = store.NewTable[parameter]("ssm_parameters", "scope", "name")

type parameterView struct {
	parameter
	ARN, DataType string
}

func (p parameter) view(scope api.Scope) parameterView {
	return parameterView{p, parameterARN(scope, p.Name), textData}
}

func isPublic(name string) bool { return strings.HasPrefix(name+"/", publicPrefix) }

// parameterARN leaves the account out of a public parameter's ARN.
func parameterARN(scope api.Scope, name string) string {
	if isPublic(name) {
		scope.Account = ""
	}
	return scope.ARN("ssm", "parameter/"+strings.TrimPrefix(name, "/"))
}

func authorize(c *api.Call, action, name string, keys ...api.Key) error {
	p, err := parameters.Get(c.Tx, c.Scope, name)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	keys = slices.Concat(keys, api.ResourceTagKeys(p.Tags), api.TagKeys("ssm:resourceTag/", p.Tags))
	return c.Authorize("ssm:"+action, parameterARN(c.Scope, name), keys...)
}

func find(c *api.Call, name string) (parameter, error) {
	if strings.Contains(name, ":") {
		return parameter{}, api.NotBuilt("naming a parameter by its ARN, a version or a label (%.200s)", name)
	}
	if !isPublic(name) {
		p, err := parameters.Get(c.Tx, c.Scope, name)
		if errors.Is(err, store.ErrNotFound) {
			err = notFound.Errorf("The parameter %.200s does not exist.", name)
		}
		return p, err
	}
	all := publicParameters(c.Scope.Region)
	if i := slices.IndexFunc(all, func(p parameter) bool { return p.Name == name }); i >= 0 {
		return all[i], nil
	}
	return parameter{}, notFound.Errorf("The parameter %.200s does not exist. Of AWS's public parameters, Slipway has those of the standard "+
		"Amazon Linux and Bottlerocket node images, for the Kubernetes versions that it runs.", name)
}

// decryption changes nothing, since no parameter is a SecureString.
type decryption struct{ WithDecryption bool }

type getInput struct {
	decryption
	Name string `wire:",required"`
}

type getOutput struct{ Parameter parameterView }

func getParameter(c *api.Call, in getInput) (out getOutput, err error) {
	if err := authorize(c, "GetParameter", in.Name); err != nil {
		return out, err
	}
	p, err := find(c, in.Name)
	return getOutput{p.view(c.Scope)}, err
}

type getManyInput struct {
	decryption
	Names []string `wire:",required"`
}

type getManyOutput struct {
	Parameters        []parameterView `wire:",always"`
	InvalidParameters []string        `wire:",always"`
}

func getParameters(c *api.Call, in getManyInput) (out getManyOutput, err error) {
	if len(in.Names) > batch {
		return out, invalid.Errorf("Names may have at most %d items.", batch)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(in.Names))) {
		if err := authorize(c, "GetParameters", name); err != nil {
			return out, err
		}
		switch p, err := find(c, name); {
		case notFound.Is(err):
			out.InvalidParameters = append(out.InvalidParameters, name)
		case err != nil:
			return out, err
		default:
			out.Parameters = append(out.Parameters, p.view(c.Scope))
		}
	}
	return out, nil
}

type byPathInput struct {
	decryption
	Path       string `wire:",required"`
	Recursive  bool
	MaxResults *int
	NextToken  string
}

type byPathOutput struct {
	Parameters []parameterView `wire:",always"`
	NextToken  string
}

func getParametersByPath(c *api.Call, in byPathInput) (out byPathOutput, err error) {
	if err := authorize(c, "GetParametersByPath", in.Path); err != nil {
		return out, err
	}
	l := api.Listing{Name: fmt.Sprintf("GetParametersByPath %q %t", in.Path, in.Recursive), Token: in.NextToken, Limit: batch, Invalid: invalidToken}
	if in.MaxResults != nil {
		l.Limit = *in.MaxResults
	}
	if l.Limit < 1 || l.Limit > batch || !strings.HasPrefix(in.Path, "/") {
		return out, invalid.Errorf("Path must begin with a slash, and MaxResults be from 1 to %d.", batch)
	}
	views, err := in.below(c)
	if err != nil {
		return out, err
	}
	out.Parameters, out.NextToken, err = api.Page(c.Scope, l, views, func(v parameterView) string { return v.Name })
	return out, err
}

func inPath(name, path string, recursive bool) bool {
	rest, inside := strings.CutPrefix("/"+strings.TrimPrefix(name, "/"), strings.TrimSuffix(path, "/")+"/")
	return inside && (recursive || !strings.Contains(rest, "/"))
}

func (in byPathInput) below(c *api.Call) (views []parameterView, err error) {
	var all []parameter
	if isPublic(in.Path) {
		all = publicParameters(c.Scope.Region)
	} else {
		all, err = parameters.All(c.Tx, "WHERE scope = $1", c.Scope)
	}
	for _, p := range all {
		if inPath(p.Name, in.Path, in.Recursive) {
			views = append(views, p.view(c.Scope))
		}
	}
	return views, err
}
