package catalog

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

const noSuchEntity = "NoSuchEntity"

// permissions is what roles and users both have.
type permissions struct {
	Path                string `cfn:",createOnly"`
	PermissionsBoundary string
	ManagedPolicyArns   []string
	Policies            []namedPolicy
	Tags                tagList
}

func (p permissions) policyNames() []string {
	return mapped(p.Policies, func(p namedPolicy) string { return p.PolicyName })
}

type namedPolicy struct {
	PolicyName     string            `cfn:",required"`
	PolicyDocument resource.Document `cfn:",required"`
}

// holder is a role, a user or a group. IAM's operations on them differ only by the kind in their names.
type holder struct{ kind, name string }

func (h holder) with(member string, value any) in { return in{h.kind + "Name": h.name, member: value} }

func (h holder) put(b *batch, p namedPolicy) {
	b.do("iam:Put"+h.kind+"Policy", in{h.kind + "Name": h.name, "PolicyName": p.PolicyName, "PolicyDocument": p.PolicyDocument})
}

func (h holder) remove(b *batch, policyName string) {
	b.undo("iam:Delete"+h.kind+"Policy", h.with("PolicyName", policyName), noSuchEntity)
}

func (h holder) attach(b *batch, arn string) {
	b.do("iam:Attach"+h.kind+"Policy", h.with("PolicyArn", arn))
}

func (h holder) detach(b *batch, arn string) {
	b.undo("iam:Detach"+h.kind+"Policy", h.with("PolicyArn", arn), noSuchEntity)
}

type inlineView struct {
	namedPolicy
	Incarnation string
}

func (h holder) inline(r *run, policyName string) (v inlineView, err error) {
	err = r.Get("iam:Get"+h.kind+"Policy", h.with("PolicyName", policyName), &v)
	v.PolicyDocument = unescaped(v.PolicyDocument)
	return v, err
}

// unescaped undoes the percent-encoding of the documents in IAM's replies.
func unescaped(d resource.Document) resource.Document {
	if text, err := url.PathUnescape(string(d)); err == nil {
		return resource.Document(text)
	}
	return d
}

// setPolicies changes the policies that a holder's own properties list, and leaves the rest.
func (h holder) setPolicies(b *batch, old, p permissions) {
	for _, arn := range without(old.ManagedPolicyArns, p.ManagedPolicyArns) {
		h.detach(b, arn)
	}
	for _, arn := range without(p.ManagedPolicyArns, old.ManagedPolicyArns) {
		h.attach(b, arn)
	}
	for _, policyName := range without(old.policyNames(), p.policyNames()) {
		h.remove(b, policyName)
	}
	for _, policy := range without(p.Policies, old.Policies) {
		h.put(b, policy)
	}
}

// claim refuses to add an inline policy whose name is taken, since IAM would overwrite it.
func (h holder) claim(b *batch, policyName string) {
	_, err := h.inline(b.r, policyName)
	b.err = cmp.Or(b.err, mustBeNew(err, fmt.Sprintf("The policy %s of the %s %s", policyName, strings.ToLower(h.kind), h.name), noSuchEntity))
}

func (h holder) update(b *batch, old, p permissions) {
	for _, policyName := range without(p.policyNames(), old.policyNames()) {
		h.claim(b, policyName)
	}
	h.setPolicies(b, old, p)
	if old.PermissionsBoundary != p.PermissionsBoundary {
		b.when(p.PermissionsBoundary != "", "iam:Put"+h.kind+"PermissionsBoundary", h.with("PermissionsBoundary", p.PermissionsBoundary))
		b.when(p.PermissionsBoundary == "", "iam:Delete"+h.kind+"PermissionsBoundary", in{h.kind + "Name": h.name})
	}
	retagIAM(b, h.kind, h.kind+"Name", old.Tags, p.Tags)
}

func retagIAM(b *batch, kind, member string, old, own tagList) {
	set, removed := b.r.TagChanges(old.byKey(), own.byKey())
	b.when(removed != nil, "iam:Untag"+kind, in{member: b.r.ID, "TagKeys": removed})
	b.when(set != nil, "iam:Tag"+kind, in{member: b.r.ID, "Tags": listTags(set)})
}

type holderView struct {
	Arn, Path           string
	PermissionsBoundary struct{ PermissionsBoundaryArn string }
	Tags                tagList
}

func (h holder) permissions(r *run, v holderView) (p permissions, err error) {
	p = permissions{Path: v.Path, PermissionsBoundary: v.PermissionsBoundary.PermissionsBoundaryArn, Tags: v.Tags}
	named := in{h.kind + "Name": h.name}
	if p.ManagedPolicyArns, err = texts(r, "iam:ListAttached"+h.kind+"Policies", named, "AttachedPolicies", "PolicyArn"); err != nil {
		return p, err
	}
	names, err := all[string](r, "iam:List"+h.kind+"Policies", named, "PolicyNames")
	for _, name := range names {
		inline, err := h.inline(r, name)
		if err != nil {
			return p, err
		}
		p.Policies = append(p.Policies, inline.namedPolicy)
	}
	return p, err
}
