package iam

import (
	"crypto/rand"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/iam/param"
)

// kind is a kind of entity, spelled as in its ARN.
type kind string

const (
	rootKind     kind = "root"
	userKind     kind = "user"
	groupKind    kind = "group"
	roleKind     kind = "role"
	policyKind   kind = "policy"
	profileKind  kind = "instance-profile"
	providerKind kind = "oidc-provider"
)

// traits is all that differs between kinds in the commands that they share.
type traits struct {
	title      string // as in the names of operations
	noun       string
	idPrefix   string
	nameMember string
	name       param.Text
	count      api.Quota
	attached   api.Quota
	inlineSize api.Quota
	exactTags  bool // whether tag keys that differ in letter case are different tags
}

var (
	shortName = param.NewText(1, 64, param.NamePattern)
	longName  = param.NewText(1, 128, param.NamePattern)
	pathRule  = param.NewText(1, 512, `/|/[\x21-\x7E]+/`)
	// descriptionRule leaves out control characters and everything past Latin-1.
	descriptionRule = param.NewText(0, 1000, `[\t\n\r\x20-\x7E\xA1-\xFF]*`)
)

var kinds = map[kind]traits{
	rootKind: {noun: "account root"},
	userKind: {
		title: "User", noun: "user", idPrefix: "AIDA", nameMember: "userName", name: shortName,
		count: usersQuota, attached: userPoliciesQuota, inlineSize: userInlineQuota,
	},
	groupKind: {
		title: "Group", noun: "group", idPrefix: "AGPA", nameMember: "groupName", name: longName,
		count: groupsQuota, attached: groupPoliciesQuota, inlineSize: groupInlineQuota,
	},
	roleKind: {
		title: "Role", noun: "role", idPrefix: "AROA", nameMember: "roleName", name: shortName,
		count: rolesQuota, attached: rolePoliciesQuota, inlineSize: roleInlineQuota,
	},
	policyKind: {
		title: "Policy", noun: "policy", idPrefix: "ANPA", nameMember: "policyName", name: longName,
		count: policiesQuota, exactTags: true,
	},
	profileKind: {
		title: "InstanceProfile", noun: "instance profile", idPrefix: "AIPA", nameMember: "instanceProfileName", name: longName,
		count: profilesQuota, exactTags: true,
	},
	providerKind: {
		title: "OpenIDConnectProvider", noun: "OpenID Connect provider", idPrefix: "OIDC", nameMember: "url", name: param.NewText(1, 255, ""),
		count: providersQuota, exactTags: true,
	},
}

// action fills this kind's title into a pattern such as "Put*Policy".
func (k kind) action(pattern string) string {
	return "iam:" + strings.Replace(pattern, "*", kinds[k].title, 1)
}

func (k kind) arn(account, path, name string) string {
	return api.NewScope(account, "").ARN("iam", string(k)+path+name)
}

func (k kind) checkName(name string) error { return kinds[k].name.Check(kinds[k].nameMember, name) }

func (k kind) newID() string { return kinds[k].idPrefix + rand.Text()[:17] }

func rootARN(account string) string { return api.NewScope(account, "").ARN("iam", "root") }

// lastSegment is the name at the end of an ARN.
func lastSegment(arn string) string { return arn[strings.LastIndexByte(arn, '/')+1:] }
