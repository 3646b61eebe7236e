package iam

import "github.com/slipway-k8s/slipway/internal/aws/api"

// The names in brackets are those that AWS's own refusals use.
var (
	usersQuota     = fixed("users", 5000, "Users per account (UsersPerAccount)")
	groupsQuota    = adjustable("groups", 300, "Groups per account (GroupsPerAccount)")
	rolesQuota     = adjustable("roles", 1000, "Roles per account (RolesPerAccount)")
	policiesQuota  = adjustable("policies", 1500, "Customer managed policies per account (PoliciesPerAccount)")
	profilesQuota  = adjustable("instance-profiles", 1000, "Instance profiles per account (InstanceProfilesPerAccount)")
	providersQuota = adjustable("oidc-providers", 100, "OpenID Connect providers per account (OpenIdConnectProvidersPerAccount)")

	userPoliciesQuota  = adjustable("policies-per-user", 10, "Managed policies per user (PoliciesPerUser)")
	groupPoliciesQuota = fixed("policies-per-group", 10, "Managed policies per group (PoliciesPerGroup)")
	rolePoliciesQuota  = adjustable("policies-per-role", 10, "Managed policies per role (PoliciesPerRole)")
	userGroupsQuota    = fixed("groups-per-user", 10, "Groups per user (GroupsPerUser)")
	accessKeysQuota    = fixed("access-keys-per-user", 2, "Access keys per user (AccessKeysPerUser)")
	versionsQuota      = fixed("versions-per-policy", 5, "Versions per managed policy (VersionsPerPolicy)")
	clientIDsQuota     = fixed("client-ids-per-provider", 100, "Client ids per OpenID Connect provider (ClientIdsPerOpenIdConnectProvider)")

	trustSizeQuota   = adjustable("trust-policy-size", 2048, "Characters in a role's trust policy (ACLSizePerRole)")
	managedSizeQuota = fixed("policy-size", 6144, "Characters in a managed policy (PolicySize)")
	userInlineQuota  = fixed("user-inline-size", 2048, "Characters in a user's inline policies")
	groupInlineQuota = fixed("group-inline-size", 5120, "Characters in a group's inline policies")
	roleInlineQuota  = fixed("role-inline-size", 10240, "Characters in a role's inline policies")
)

var quotas = []api.Quota{
	usersQuota, groupsQuota, rolesQuota, policiesQuota, profilesQuota, providersQuota,
	userPoliciesQuota, groupPoliciesQuota, rolePoliciesQuota, userGroupsQuota, accessKeysQuota, versionsQuota, clientIDsQuota,
	trustSizeQuota, managedSizeQuota, userInlineQuota, groupInlineQuota, roleInlineQuota,
}

func fixed(name string, limit int, description string) api.Quota {
	return api.Quota{Name: "iam." + name, Description: description, Default: limit}
}

func adjustable(name string, limit int, description string) api.Quota {
	q := fixed(name, limit, description)
	q.Adjustable = true
	return q
}
