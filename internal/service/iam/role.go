package iam

import (
	"cmp"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	defaultMaxSession = time.Hour
	longestMaxSession = 12 * time.Hour
	// useResolution keeps a busy role's row from being written by every session.
	useResolution = 5 * time.Minute
)

// role is what a role has beyond its entity.
type role struct {
	EntityID      string            `db:"entity_id"`
	TrustPolicy   string            `db:"trust_policy"` // as it was sent; see currentTrust
	TrustedIDs    map[string]string `db:"trusted_ids"`  // by the ARNs that the trust policy names
	Description   string            `db:"description"`
	MaxSession    time.Duration     `db:"max_session"`
	LinkedService string            `db:"linked_service"`
	LastUsed      time.Time         `db:"last_used"`
	LastRegion    string            `db:"last_region"`
}

var roles = store.NewTable[role]("iam_roles", "entity_id")

func noteRoleUse(c *api.Call, e entity) error {
	return c.Tx.Exec("UPDATE iam_roles SET last_used = $1, last_region = $2 WHERE entity_id = $3 AND last_used < $4",
		stamp(c), c.Scope.Region, e.ID, c.Now.Add(-useResolution))
}

// briefRole is a role as an instance profile shows it.
type briefRole struct {
	Path, RoleName, RoleID, ARN string
	CreateDate                  time.Time
	AssumeRolePolicyDocument    string
}

type roleView struct {
	briefRole
	Description         string
	MaxSessionDuration  int `wire:",omitzero"`
	PermissionsBoundary *boundaryView
	Tags                []param.Tag
	RoleLastUsed        *lastUsedView
}

type lastUsedView struct {
	LastUsedDate time.Time
	Region       string
}

type roleOutput struct{ Role roleView }

// viewRole describes a role as lists do, without its boundary, tags and last use.
func viewRole(tx *store.Tx, e entity) (roleView, error) {
	r, err := roles.Get(tx, e.ID)
	if err != nil {
		return roleView{}, err
	}
	return r.view(tx, e)
}

func (r role) view(tx *store.Tx, e entity) (roleView, error) {
	trust, err := currentTrust(tx, r)
	return roleView{
		briefRole:   briefRole{e.Path, e.Name, e.ID, e.ARN, e.Created, urlEncode(trust)},
		Description: r.Description, MaxSessionDuration: int(r.MaxSession.Seconds()),
	}, err
}

func (r role) describe(tx *store.Tx, e entity) (roleView, error) {
	v, err := r.view(tx, e)
	if err != nil {
		return v, err
	}
	v.Tags, v.RoleLastUsed = param.TagList(e.Tags), &lastUsedView{r.LastUsed, r.LastRegion}
	v.PermissionsBoundary, err = viewBoundary(tx, e)
	return v, err
}

// describeNew leaves out what AWS's reply to a create leaves out.
func (r role) describeNew(tx *store.Tx, e entity) (roleOutput, error) {
	v, err := r.describe(tx, e)
	return roleOutput{roleView{briefRole: v.briefRole, PermissionsBoundary: v.PermissionsBoundary, Tags: v.Tags}}, err
}

type roleSettings struct {
	Description        *string
	MaxSessionDuration *int
}

func (r *role) apply(in roleSettings) error {
	if in.Description != nil {
		r.Description = *in.Description
	}
	seconds := int(r.MaxSession.Seconds())
	if in.MaxSessionDuration != nil {
		seconds = *in.MaxSessionDuration
	}
	r.MaxSession = time.Duration(seconds) * time.Second
	return cmp.Or(descriptionRule.Check("description", r.Description),
		param.Range("maxSessionDuration", seconds, int(defaultMaxSession.Seconds()), int(longestMaxSession.Seconds())))
}

type createRoleInput struct {
	roleRef
	roleSettings
	AssumeRolePolicyDocument  string `wire:",required"`
	Path, PermissionsBoundary string
	Tags                      []param.Tag
}

func (s *Service) createRole(c *api.Call, in createRoleInput) (roleOutput, error) {
	e, err := newEntity(c, roleKind, in.Path, in.RoleName)
	r := role{EntityID: e.ID, MaxSession: defaultMaxSession}
	if err := cmp.Or(err, r.apply(in.roleSettings)); err != nil {
		return roleOutput{}, err
	}
	if strings.HasPrefix(strings.ToLower(e.Path), linkedPath) {
		return roleOutput{}, invalidInput.Errorf("Path prefix '%s' can only be used for AWS Service linked Roles", linkedPath)
	}
	if e, err = s.createBounded(c, e, in.Tags, in.PermissionsBoundary); err != nil {
		return roleOutput{}, err
	}
	if err := s.setTrust(c.Tx, &r, in.AssumeRolePolicyDocument); err != nil {
		return roleOutput{}, err
	}
	if r.TrustedIDs[e.ARN] == e.ID {
		return roleOutput{}, invalidPrincipal(e.ARN, "a new role cannot name itself; add that with UpdateAssumeRolePolicy")
	}
	if err := roles.Insert(c.Tx, r); err != nil {
		return roleOutput{}, err
	}
	return r.describeNew(c.Tx, e)
}

func (s *Service) findRole(c *api.Call, action string, in roleRef) (entity, role, error) {
	e, err := s.find(c, action, in.target())
	if err != nil {
		return entity{}, role{}, err
	}
	r, err := roles.Get(c.Tx, e.ID)
	return e, r, err
}

func (s *Service) getRole(c *api.Call, in roleRef) (out roleOutput, err error) {
	e, r, err := s.findRole(c, "GetRole", in)
	if err != nil {
		return out, err
	}
	out.Role, err = r.describe(c.Tx, e)
	return out, err
}

type listRolesOutput struct {
	pageOutput
	Roles []roleView
}

func listRoles(c *api.Call, in prefixInput) (out listRolesOutput, err error) {
	out.Roles, out.pageOutput, err = list(c, roleKind, in, viewRole)
	return out, err
}

type updateRoleInput struct {
	roleRef
	roleSettings
}

func (s *Service) updateRole(c *api.Call, in updateRoleInput) (api.None, error) {
	_, _, err := s.changeRole(c, "UpdateRole", in)
	return api.None{}, err
}

type updateRoleDescriptionInput struct {
	roleRef
	Description *string
}

func (s *Service) updateRoleDescription(c *api.Call, in updateRoleDescriptionInput) (out roleOutput, err error) {
	if in.Description == nil {
		return out, param.Violation("description", "null", "not be null")
	}
	e, r, err := s.changeRole(c, "UpdateRoleDescription", updateRoleInput{in.roleRef, roleSettings{Description: in.Description}})
	if err != nil {
		return out, err
	}
	out.Role, err = r.view(c.Tx, e)
	return out, err
}

func (s *Service) changeRole(c *api.Call, action string, in updateRoleInput) (entity, role, error) {
	e, r, err := s.findRole(c, action, in.roleRef)
	if err != nil {
		return e, r, err
	}
	before := r.MaxSession
	if err := r.apply(in.roleSettings); err != nil {
		return e, r, err
	}
	if err := e.modifiable(); err != nil && r.MaxSession != before {
		return e, r, err
	}
	return e, r, roles.Update(c.Tx, r)
}

type updateTrustInput struct {
	roleRef
	PolicyDocument string `wire:",required"`
}

func (s *Service) updateAssumeRolePolicy(c *api.Call, in updateTrustInput) (api.None, error) {
	e, r, err := s.findRole(c, "UpdateAssumeRolePolicy", in.roleRef)
	if err := cmp.Or(err, e.modifiable()); err != nil {
		return api.None{}, err
	}
	if err := s.setTrust(c.Tx, &r, in.PolicyDocument); err != nil {
		return api.None{}, err
	}
	return api.None{}, roles.Update(c.Tx, r)
}
