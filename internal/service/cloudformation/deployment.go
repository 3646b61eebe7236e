package cloudformation

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/delegate"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/plan"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/template"
	"github.com/slipway-k8s/slipway/internal/store"
)

const maxTags = 50

// deployment is a template with all that it is given. It never changes.
type deployment struct {
	ID           string            `db:"id"`
	StackID      string            `db:"stack_id"`
	Description  string            `db:"description"`
	Parameters   []parameter       `db:"parameters"`
	Tags         map[string]string `db:"tags"`
	Capabilities []string          `db:"capabilities"`
	Imports      []string          `db:"imports"`
}

var deployments = store.NewTable[deployment]("cfn_deployments", "id")

// deployment is zero for a stack under review.
func (st *stack) deployment(tx *store.Tx) (deployment, error) {
	if st.DeploymentID == "" {
		return deployment{}, nil
	}
	return deployments.Get(tx, st.DeploymentID)
}

func templateBody(tx *store.Tx, deploymentID string) (string, error) {
	if deploymentID == "" {
		return "", invalid.Errorf("The stack has no template until one of its change sets is executed.")
	}
	return store.Value[string](tx, "SELECT body FROM cfn_templates WHERE deployment_id = $1", deploymentID)
}

func (d deployment) bind(st *stack, t *template.Template) (*template.Bound, error) {
	values := map[string]string{}
	for _, p := range d.Parameters {
		values[p.Key] = p.effective()
	}
	return t.Bind(template.Stack{ID: st.ID, Name: st.Name, Scope: st.Scope, Parameters: values})
}

// load reads a stored deployment with its template.
func (st *stack) load(tx *store.Tx, deploymentID string) (deployment, *template.Bound, error) {
	d, err := deployments.Get(tx, deploymentID)
	if err != nil {
		return d, nil, err
	}
	body, err := templateBody(tx, d.ID)
	if err != nil {
		return d, nil, err
	}
	t, err := template.Parse(body)
	if err != nil {
		return d, nil, err
	}
	bound, err := d.bind(st, t)
	return d, bound, err
}

// forgetDeployments drops those that neither the stack nor one of its change sets refers to.
func (st *stack) forgetDeployments(tx *store.Tx) error {
	return deployments.DeleteAll(tx, "WHERE stack_id = $1 AND id <> $2 AND id <> $3 AND id NOT IN (SELECT deployment_id FROM cfn_change_sets WHERE stack_id = $1)",
		st.ID, st.DeploymentID, st.StableID)
}

type tag struct{ Key, Value string }

func tagList(tags map[string]string) []tag {
	list := []tag{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, tag{key, tags[key]})
	}
	return list
}

// deployInput is what CreateStack, UpdateStack and CreateChangeSet share.
type deployInput struct {
	templateSource
	StackName        string `wire:",required"`
	Parameters       []parameterInput
	Capabilities     []string
	Tags             []tag
	RoleARN          string
	NotificationARNs []string
}

func (in deployInput) tags() map[string]string {
	tags := map[string]string{}
	for _, t := range in.Tags {
		tags[t.Key] = t.Value
	}
	return tags
}

func (in deployInput) keys() []api.Key {
	keys := append(api.RequestTagKeys(in.tags()), roleKeys(in.RoleARN)...)
	if in.TemplateURL != "" {
		keys = append(keys, api.NewKey("cloudformation:TemplateUrl", in.TemplateURL))
	}
	return keys
}

func roleKeys(roleARN string) []api.Key {
	if roleARN == "" {
		return nil
	}
	return []api.Key{api.NewKey("cloudformation:RoleArn", roleARN)}
}

func (in deployInput) check() error {
	if len(in.NotificationARNs) > 0 {
		return api.NotBuilt("NotificationARNs, since it has no SNS")
	}
	if len(in.tags()) > maxTags {
		return invalid.Errorf("A stack may have at most %d tags.", maxTags)
	}
	for _, t := range in.Tags {
		if t.Key == "" || utf8.RuneCountInString(t.Key) > 128 || utf8.RuneCountInString(t.Value) > 256 || strings.HasPrefix(strings.ToLower(t.Key), "aws:") {
			return invalid.Errorf("The tag %.200q is not valid: a key has 1 to 128 characters and does not start with aws:, and a value has at most 256.", t.Key)
		}
	}
	for _, name := range in.Capabilities {
		if c := resource.Capability(name); c != resource.IAM && c != resource.NamedIAM && c != "CAPABILITY_AUTO_EXPAND" {
			return invalid.Errorf("%.100q is not a capability.", name)
		}
	}
	return nil
}

func (in deployInput) checkCapabilities(types plan.Types, t *template.Template) error {
	needed, resources := plan.Capability(types, t)
	if needed == "" || slices.Contains(in.Capabilities, string(needed)) || slices.Contains(in.Capabilities, string(resource.NamedIAM)) {
		return nil
	}
	return insufficientCapabilities.Errorf("Requires capabilities : [%s] for the resources [%.1000s]", needed, strings.Join(resources, ", "))
}

// actorFor is the role that a request names, or else the stack's, or else the caller.
// As on AWS, only naming a role needs iam:PassRole.
func (s *Service) actorFor(c *api.Call, st *stack, roleARN string) (delegate.Actor, error) {
	if err := delegate.PassRole(c, roleARN); err != nil {
		return delegate.Actor{}, err
	}
	if roleARN == "" {
		roleARN = st.RoleARN
	}
	return delegate.For(c, s.config.Sessions, roleARN, st.ID)
}

// proposal is a stored deployment that has passed every check which needs no resource to exist.
type proposal struct {
	deployment
	actor   delegate.Actor
	changes []plan.Change
	idle    bool // deploying it would change nothing
}

func (s *Service) propose(c *api.Call, st *stack, in deployInput, usePrevious bool) (p proposal, err error) {
	if err := in.check(); err != nil {
		return p, err
	}
	body, t, err := s.templateFor(c, st, in.templateSource, usePrevious)
	if err != nil {
		return p, err
	}
	if err := in.checkCapabilities(s.config.Types, t); err != nil {
		return p, err
	}
	if p.actor, err = s.actorFor(c, st, in.RoleARN); err != nil {
		return p, err
	}
	previous, err := st.deployment(c.Tx)
	if err != nil {
		return p, err
	}
	p.deployment = deployment{ID: uuid.NewString(), StackID: st.ID, Description: t.Description, Tags: previous.Tags, Capabilities: in.Capabilities}
	if in.Tags != nil {
		p.Tags = in.tags()
	}
	if err := c.As(p.actor.Principal, func(c *api.Call) error { return s.complete(c, st, &p, t, in.Parameters, previous) }); err != nil {
		return p, hidden(err, p.Parameters)
	}
	if err := deployments.Insert(c.Tx, p.deployment); err != nil {
		return p, err
	}
	return p, c.Tx.Exec("INSERT INTO cfn_templates (deployment_id, body) VALUES ($1, $2)", p.ID, body)
}

// complete does the part of propose that reads other services, as the actor.
func (s *Service) complete(c *api.Call, st *stack, p *proposal, t *template.Template, given []parameterInput, previous deployment) (err error) {
	world := &outside{call: c, services: s.config.Types.Services, stackID: st.ID, tentative: true}
	if p.Parameters, err = world.parameters(t, given, previous.Parameters); err != nil {
		return err
	}
	bound, err := p.bind(st, t)
	if err != nil {
		return err
	}
	has, err := existing(c.Tx, st.ID)
	if err != nil {
		return err
	}
	preview, err := plan.Look(s.config.Types, bound, p.Tags, has, world)
	if err != nil {
		return err
	}
	p.Imports, p.changes = slices.Sorted(maps.Keys(world.imported)), preview.Changes
	p.idle = len(p.changes) == 0 && !st.Status.halted() && st.DeploymentID != "" && p.actor.RoleARN == st.RoleARN &&
		slices.Equal(p.Parameters, previous.Parameters) && maps.Equal(p.Tags, previous.Tags) && slices.Equal(outputsOf(preview.Outputs), st.Outputs)
	return checkExports(c.Tx, st, preview.Outputs)
}

// deploy starts creating or updating the stack.
func (st *stack) deploy(c *api.Call, d deployment, op operation) error {
	if st.Status.halted() && op.OnFailure != doNothing {
		return invalid.Errorf("This stack is currently in a non-terminal [%s] state. To update it from this state, disable rollback. "+
			"To return to the last known good state, use RollbackStack.", st.Status)
	}
	if err := addImports(c.Tx, st, d.Imports); err != nil {
		return err
	}
	if err := c.Tx.Exec("UPDATE cfn_change_sets SET execution = $2 WHERE stack_id = $1 AND execution = $3", st.ID, obsolete, available); err != nil {
		return err
	}
	first := createInProgress
	if st.DeploymentID != "" {
		first, st.Updated = updateInProgress, c.Now
	}
	st.DeploymentID = d.ID
	if err := st.forgetDeployments(c.Tx); err != nil {
		return err
	}
	return st.begin(c, op, first)
}
