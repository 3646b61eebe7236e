package iam

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/policy/managed"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
	"github.com/slipway-k8s/slipway/internal/store"
)

var versionRule = param.NewText(2, 64, `v[1-9][0-9]*(\.[A-Za-z0-9-]*)?`)

type version struct {
	PolicyID string    `db:"policy_id"`
	Number   int       `db:"number"`
	Document string    `db:"document"`
	Created  time.Time `db:"created"`
}

var versions = store.NewTable[version]("iam_policy_versions", "policy_id", "number")

func versionID(number int) string { return "v" + strconv.Itoa(number) }

// versionNumber is 0, which no version has, for an id of another form.
func versionNumber(id string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(id, "v"))
	return n
}

// history is a managed policy with its versions. Of AWS's policies, only the default version is carried.
type history struct {
	managedPolicy
	versions []version
}

func historyOf(tx *store.Tx, e entity) (h history, err error) {
	if h.managedPolicy, err = policyOf(tx, e); err != nil {
		return h, err
	}
	if p, ok := managed.Find(e.ARN); ok {
		h.versions = []version{{p.ID, h.DefaultVersion, p.Document(), p.Updated}}
		return h, nil
	}
	h.versions, err = versions.All(tx, "WHERE policy_id = $1", e.ID)
	return h, err
}

type versionView struct {
	VersionID        string
	IsDefaultVersion bool
	CreateDate       time.Time
	Document         string
}

type versionOutput struct{ PolicyVersion versionView }

func (p managedPolicy) viewVersion(v version) versionView {
	return versionView{VersionID: versionID(v.Number), IsDefaultVersion: v.Number == p.DefaultVersion, CreateDate: v.Created}
}

func (s *Service) addVersion(c *api.Call, p managedPolicy, document string, asDefault bool) (versionView, error) {
	if err := s.checkPermissions(c.Tx, document, managedSizeQuota, 0); err != nil {
		return versionView{}, err
	}
	p.LastVersion++
	p.Updated = stamp(c)
	if asDefault {
		p.DefaultVersion = p.LastVersion
	}
	if err := managedPolicies.Put(c.Tx, p); err != nil {
		return versionView{}, err
	}
	v := version{p.EntityID, p.LastVersion, document, p.Updated}
	return p.viewVersion(v), versions.Insert(c.Tx, v)
}

type createVersionInput struct {
	policyRef
	PolicyDocument string `wire:",required"`
	SetAsDefault   bool
}

func (s *Service) createPolicyVersion(c *api.Call, in createVersionInput) (out versionOutput, err error) {
	e, err := s.findOwn(c, "CreatePolicyVersion", in.target())
	if err != nil {
		return out, err
	}
	h, err := historyOf(c.Tx, e)
	if err != nil {
		return out, err
	}
	if err := versionsQuota.Check(c.Tx, len(h.versions)+1, limitExceeded); err != nil {
		return out, err
	}
	out.PolicyVersion, err = s.addVersion(c, h.managedPolicy, in.PolicyDocument, in.SetAsDefault)
	return out, err
}

type versionInput struct {
	policyRef
	VersionID string `wire:",required"`
}

func versionOf(tx *store.Tx, e entity, id string) (managedPolicy, version, error) {
	if err := versionRule.Check("versionId", id); err != nil {
		return managedPolicy{}, version{}, err
	}
	h, err := historyOf(tx, e)
	if err != nil {
		return managedPolicy{}, version{}, err
	}
	i := slices.IndexFunc(h.versions, func(v version) bool { return v.Number == versionNumber(id) })
	if i < 0 {
		return managedPolicy{}, version{}, noSuchEntity.Errorf("Policy %s version %s does not exist or is not attachable.", e.ARN, id)
	}
	return h.managedPolicy, h.versions[i], nil
}

func (s *Service) getPolicyVersion(c *api.Call, in versionInput) (out versionOutput, err error) {
	e, err := s.find(c, "GetPolicyVersion", in.target())
	if err != nil {
		return out, err
	}
	p, v, err := versionOf(c.Tx, e, in.VersionID)
	out.PolicyVersion = p.viewVersion(v)
	out.PolicyVersion.Document = urlEncode(v.Document)
	return out, err
}

func (s *Service) setDefaultPolicyVersion(c *api.Call, in versionInput) (api.None, error) {
	e, err := s.findOwn(c, "SetDefaultPolicyVersion", in.target())
	if err != nil {
		return api.None{}, err
	}
	p, v, err := versionOf(c.Tx, e, in.VersionID)
	if err != nil {
		return api.None{}, err
	}
	p.DefaultVersion = v.Number
	return api.None{}, managedPolicies.Update(c.Tx, p)
}

func (s *Service) deletePolicyVersion(c *api.Call, in versionInput) (api.None, error) {
	e, err := s.findOwn(c, "DeletePolicyVersion", in.target())
	if err != nil {
		return api.None{}, err
	}
	p, v, err := versionOf(c.Tx, e, in.VersionID)
	if err != nil {
		return api.None{}, err
	}
	if v.Number == p.DefaultVersion {
		return api.None{}, deleteConflict.Errorf("Cannot delete the default version of a policy: %s is the default of %s.", in.VersionID, e.ARN)
	}
	return api.None{}, versions.Delete(c.Tx, v.PolicyID, v.Number)
}

type listVersionsOutput struct {
	pageOutput
	Versions []versionView
}

func (s *Service) listPolicyVersions(c *api.Call, target ref, in pageInput) (out listVersionsOutput, err error) {
	e, err := s.find(c, "ListPolicyVersions", target)
	if err != nil {
		return out, err
	}
	h, err := historyOf(c.Tx, e)
	if err != nil {
		return out, err
	}
	for _, v := range h.versions {
		out.Versions = append(out.Versions, h.viewVersion(v))
	}
	newestFirst := func(v versionView) string { return fmt.Sprintf("%010d", math.MaxInt32-versionNumber(v.VersionID)) }
	out.Versions, out.pageOutput, err = page(c, "versions/"+e.ID, in, out.Versions, newestFirst)
	return out, err
}
