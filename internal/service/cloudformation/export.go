package cloudformation

import (
	"errors"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
	"github.com/slipway-k8s/slipway/internal/store"
)

type export struct {
	Scope   api.Scope `db:"scope" wire:"-"`
	Name    string    `db:"name"`
	StackID string    `db:"stack_id" wire:"ExportingStackId"`
	Value   string    `db:"value"`
}

var exports = store.NewTable[export]("cfn_exports", "scope", "name")

func importers(tx *store.Tx, scope api.Scope, name string) ([]string, error) {
	return store.Values[string](tx, "SELECT s.name FROM cfn_imports i JOIN cfn_stacks s ON s.id = i.stack_id WHERE i.scope = $1 AND i.name = $2 ORDER BY s.name", scope, name)
}

// addImports pins exports, so that they can be neither changed nor deleted.
func addImports(tx *store.Tx, st *stack, names []string) error {
	for _, name := range names {
		if _, err := exports.Get(tx, st.Scope, name); errors.Is(err, store.ErrNotFound) {
			return invalid.Errorf("No export named %s found.", name)
		} else if err != nil {
			return err
		}
		if err := tx.Exec("INSERT INTO cfn_imports (scope, name, stack_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", st.Scope, name, st.ID); err != nil {
			return err
		}
	}
	return nil
}

// keepImports releases all of a stack's imports but these.
func keepImports(tx *store.Tx, st *stack, names []string) error {
	if err := tx.Exec("DELETE FROM cfn_imports WHERE stack_id = $1", st.ID); err != nil {
		return err
	}
	return addImports(tx, st, names)
}

// checkExports refuses outputs that take another stack's export name, or that drop or change an export in use.
func checkExports(tx *store.Tx, st *stack, results []template.Result) error {
	for _, r := range results {
		if r.ExportName == "" {
			continue
		}
		owner, err := stacks.One(tx, "WHERE id IN (SELECT stack_id FROM cfn_exports WHERE scope = $1 AND name = $2) AND id <> $3", st.Scope, r.ExportName, st.ID)
		if err == nil {
			return invalid.Errorf("Export with name %s is already exported by stack %s.", r.ExportName, owner.Name)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	own, err := exports.All(tx, "WHERE stack_id = $1 ORDER BY name", st.ID)
	if err != nil {
		return err
	}
	for _, e := range own {
		verb := "deleted"
		if i := slices.IndexFunc(results, func(r template.Result) bool { return r.ExportName == e.Name }); i >= 0 {
			if verb = "updated"; results[i].Unknown || results[i].Value == e.Value {
				continue
			}
		}
		if users, err := importers(tx, st.Scope, e.Name); err != nil {
			return err
		} else if len(users) > 0 {
			return invalid.Errorf("Export %s cannot be %s as it is in use by %.1000s.", e.Name, verb, strings.Join(users, ", "))
		}
	}
	return nil
}

// publish replaces the stack's exports with those of these outputs, unless checkExports refuses.
func (st *stack) publish(tx *store.Tx, results []template.Result) error {
	if err := checkExports(tx, st, results); err != nil {
		return err
	}
	if err := exports.DeleteAll(tx, "WHERE stack_id = $1", st.ID); err != nil {
		return err
	}
	for _, r := range results {
		if r.ExportName != "" {
			if err := exports.Insert(tx, export{st.Scope, r.ExportName, st.ID, r.Value}); err != nil {
				return err
			}
		}
	}
	return nil
}

func outputsOf(results []template.Result) (outputs []output) {
	for _, r := range results {
		outputs = append(outputs, output{r.Key, r.Value, r.Description, r.ExportName})
	}
	return outputs
}

type listExportsInput struct{ NextToken string }

type listExportsOutput struct {
	Exports   []export
	NextToken string
}

func listExports(c *api.Call, in listExportsInput) (out listExportsOutput, err error) {
	if err := c.Authorize("cloudformation:ListExports", "*"); err != nil {
		return out, err
	}
	all, err := exports.All(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return out, err
	}
	l := api.Listing{Name: "ListExports", Token: in.NextToken, Limit: pageSize, Invalid: invalid}
	out.Exports, out.NextToken, err = api.Page(c.Scope, l, all, func(e export) string { return e.Name })
	return out, err
}

type listImportsInput struct {
	ExportName string `wire:",required"`
	NextToken  string
}

type listImportsOutput struct {
	Imports   []string
	NextToken string
}

func listImports(c *api.Call, in listImportsInput) (out listImportsOutput, err error) {
	if err := c.Authorize("cloudformation:ListImports", "*"); err != nil {
		return out, err
	}
	all, err := importers(c.Tx, c.Scope, in.ExportName)
	if err != nil {
		return out, err
	}
	if len(all) == 0 {
		return out, invalid.Errorf("Export '%.300s' is not imported by any stack.", in.ExportName)
	}
	l := api.Listing{Name: "ListImports/" + in.ExportName, Token: in.NextToken, Limit: pageSize, Invalid: invalid}
	out.Imports, out.NextToken, err = api.Page(c.Scope, l, all, func(name string) string { return name })
	return out, err
}
