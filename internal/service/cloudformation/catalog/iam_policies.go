package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

// holders are those whom a policy is for.
type holders struct{ Roles, Users, Groups []string }

func (h holders) list() []holder {
	of := func(kind string, names []string) []holder {
		return mapped(names, func(name string) holder { return holder{kind, name} })
	}
	return slices.Concat(of("Role", h.Roles), of("User", h.Users), of("Group", h.Groups))
}

func (h holders) without(other holders) []holder {
	return holders{without(h.Roles, other.Roles), without(h.Users, other.Users), without(h.Groups, other.Groups)}.list()
}

type inlinePolicy struct {
	namedPolicy
	holders
}

func inlinePolicyType() resource.Definition {
	return resource.Declaration[inlinePolicy]{
		Name: "AWS::IAM::Policy", Attributes: []string{"Id"}, IAM: true, StackOnly: true,
		Create: func(r *run, p inlinePolicy) (string, error) { return r.NewName(128), setInline(r, inlinePolicy{}, p) },
		Read:   readInline,
		Update: setInline,
		Delete: func(r *run, p inlinePolicy) error {
			b := batch{r: r}
			for _, h := range p.list() {
				h.remove(&b, p.PolicyName)
			}
			return b.err
		},
	}
}

func setInline(r *run, old, p inlinePolicy) error {
	if len(p.list()) == 0 {
		return resource.InvalidRequest.Errorf("At least one of Groups, Roles and Users must not be empty.")
	}
	left, joined := old.without(p.holders), p.without(old.holders)
	if old.PolicyName != p.PolicyName {
		left, joined = old.list(), p.list()
	}
	b := batch{r: r}
	for _, h := range left {
		h.remove(&b, old.PolicyName)
	}
	for _, h := range p.list() {
		if slices.Contains(joined, h) {
			h.claim(&b, p.PolicyName)
		} else if resource.Same(old.PolicyDocument, p.PolicyDocument) {
			continue
		}
		h.put(&b, p.namedPolicy)
	}
	return b.err
}

// readInline takes the policy's copies for one resource, which is another as soon as any of them is.
func readInline(r *run, p inlinePolicy) (resource.Found[inlinePolicy], error) {
	var copies []string
	for _, h := range p.list() {
		v, err := h.inline(r, p.PolicyName)
		if resource.HasCode(err, noSuchEntity) {
			continue
		}
		if err != nil {
			return resource.Found[inlinePolicy]{}, err
		}
		p.PolicyDocument, copies = v.PolicyDocument, append(copies, v.Incarnation)
	}
	if copies == nil {
		return resource.Found[inlinePolicy]{}, resource.ErrNotFound
	}
	slices.Sort(copies)
	return resource.Found[inlinePolicy]{Properties: p, UID: join(copies...), Attributes: resource.Attributes{"Id": r.ID}}, nil
}

type managedPolicy struct {
	ManagedPolicyName string            `cfn:",name"`
	Path, Description string            `cfn:",createOnly"`
	PolicyDocument    resource.Document `cfn:",required"`
	holders
}

func managedPolicyType() resource.Definition {
	setHolders := func(b *batch, arn string, old, next holders) {
		for _, h := range old.without(next) {
			h.detach(b, arn)
		}
		for _, h := range next.without(old) {
			h.attach(b, arn)
		}
	}
	return resource.Declaration[managedPolicy]{
		Name: "AWS::IAM::ManagedPolicy", IAM: true, MaxName: 128, Missing: []string{noSuchEntity},
		Attributes: []string{"PolicyArn", "PolicyId", "DefaultVersionId", "AttachmentCount"},
		Create: func(r *run, p managedPolicy) (string, error) {
			arn, err := getText(r, "iam:CreatePolicy",
				in{"PolicyName": p.ManagedPolicyName, "Path": p.Path, "Description": p.Description, "PolicyDocument": p.PolicyDocument}, "Policy", "Arn")
			b := batch{r, err}
			setHolders(&b, arn, holders{}, p.holders)
			return arn, b.err
		},
		Read: readManagedPolicy,
		Update: func(r *run, old, p managedPolicy) error {
			const maxVersions = 5
			b := batch{r: r}
			if !resource.Same(old.PolicyDocument, p.PolicyDocument) {
				b.err = pruneVersions(r, maxVersions-2)
				b.do("iam:CreatePolicyVersion", in{"PolicyArn": r.ID, "PolicyDocument": p.PolicyDocument, "SetAsDefault": true})
			}
			setHolders(&b, r.ID, old.holders, p.holders)
			return b.err
		},
		Delete: func(r *run, p managedPolicy) error {
			b := batch{r, pruneVersions(r, 0)}
			setHolders(&b, r.ID, p.holders, holders{})
			b.do("iam:DeletePolicy", in{"PolicyArn": r.ID})
			return b.err
		},
		List: func(r *run, _ managedPolicy) ([]string, error) {
			return texts(r, "iam:ListPolicies", in{"Scope": "Local"}, "Policies", "Arn")
		},
	}
}

// pruneVersions deletes a policy's versions but for the default and the newest others.
func pruneVersions(r *run, keep int) error {
	type version struct {
		VersionID        string
		IsDefaultVersion bool
	}
	versions, err := all[version](r, "iam:ListPolicyVersions", in{"PolicyArn": r.ID}, "Versions")
	versions = slices.DeleteFunc(versions, func(v version) bool { return v.IsDefaultVersion })
	slices.SortFunc(versions, func(a, b version) int {
		return cmp.Or(len(b.VersionID)-len(a.VersionID), strings.Compare(b.VersionID, a.VersionID))
	})
	b := batch{r, err}
	for _, v := range versions[min(keep, len(versions)):] {
		b.do("iam:DeletePolicyVersion", in{"PolicyArn": r.ID, "VersionId": v.VersionID})
	}
	return b.err
}

func readManagedPolicy(r *run, _ managedPolicy) (found resource.Found[managedPolicy], err error) {
	v, err := get[struct {
		PolicyName, PolicyID, Path, Description, DefaultVersionID string
		AttachmentCount                                           int
	}](r, "iam:GetPolicy", in{"PolicyArn": r.ID}, "Policy")
	if err != nil {
		return found, err
	}
	document, err := getText(r, "iam:GetPolicyVersion", in{"PolicyArn": r.ID, "VersionId": v.DefaultVersionID}, "PolicyVersion", "Document")
	attached := func(kind string) []string {
		names, failure := texts(r, "iam:ListEntitiesForPolicy", in{"PolicyArn": r.ID, "EntityFilter": kind, "PolicyUsageFilter": "PermissionsPolicy"}, "Policy"+kind+"s", kind+"Name")
		err = cmp.Or(err, failure)
		return names
	}
	found = resource.Found[managedPolicy]{
		Properties: managedPolicy{v.PolicyName, v.Path, v.Description, unescaped(resource.Document(document)), holders{attached("Role"), attached("User"), attached("Group")}},
		UID:        v.PolicyID,
		Attributes: resource.Attributes{"PolicyArn": r.ID, "PolicyId": v.PolicyID, "DefaultVersionId": v.DefaultVersionID, "AttachmentCount": v.AttachmentCount},
	}
	return found, err
}
