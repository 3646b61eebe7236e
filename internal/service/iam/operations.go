package iam

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/iam/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

// API is IAM for the gateway.
func (s *Service) API() api.Service {
	operations := slices.Concat(s.userOperations(), s.groupOperations(), s.roleOperations(), s.policyOperations(), s.profileOperations(),
		s.providerOperations(), s.absentOperations())
	for i, op := range operations {
		operations[i] = barSessions(op)
	}
	return api.Service{Name: "iam", Schema: schemas.AWSIdentityManagementV20100508, Protocol: wire.AWSQuery, Operations: operations, Quotas: quotas}
}

func (s *Service) userOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateUser, schemas.CreateUserRequest, schemas.CreateUserResponse, s.createUser),
		api.Read(schemas.GetUser, schemas.GetUserRequest, schemas.GetUserResponse, s.getUser),
		api.Write(schemas.UpdateUser, schemas.UpdateUserRequest, nil, s.updateUser),
		api.Write(schemas.DeleteUser, schemas.DeleteUserRequest, nil, deleteEntity[userRef](s)),
		api.Read(schemas.ListUsers, schemas.ListUsersRequest, schemas.ListUsersResponse, listUsers),
		api.Write(schemas.CreateAccessKey, schemas.CreateAccessKeyRequest, schemas.CreateAccessKeyResponse, s.createAccessKey),
		api.Read(schemas.ListAccessKeys, schemas.ListAccessKeysRequest, schemas.ListAccessKeysResponse, s.listAccessKeys),
		api.Write(schemas.UpdateAccessKey, schemas.UpdateAccessKeyRequest, nil, s.updateAccessKey),
		api.Write(schemas.DeleteAccessKey, schemas.DeleteAccessKeyRequest, nil, s.deleteAccessKey),
		api.Write(schemas.PutUserPolicy, schemas.PutUserPolicyRequest, nil, on[userInline](s.putInline)),
		api.Read(schemas.GetUserPolicy, schemas.GetUserPolicyRequest, schemas.GetUserPolicyResponse, on[userInlineName](s.getUserPolicy)),
		api.Write(schemas.DeleteUserPolicy, schemas.DeleteUserPolicyRequest, nil, on[userInlineName](s.deleteInline)),
		api.Read(schemas.ListUserPolicies, schemas.ListUserPoliciesRequest, schemas.ListUserPoliciesResponse, on[userPage](s.listInline)),
		api.Write(schemas.AttachUserPolicy, schemas.AttachUserPolicyRequest, nil, on[userAttach](s.attach)),
		api.Write(schemas.DetachUserPolicy, schemas.DetachUserPolicyRequest, nil, on[userAttach](s.detach)),
		api.Read(schemas.ListAttachedUserPolicies, schemas.ListAttachedUserPoliciesRequest, schemas.ListAttachedUserPoliciesResponse, on[userPrefix](s.listAttached)),
		api.Write(schemas.PutUserPermissionsBoundary, schemas.PutUserPermissionsBoundaryRequest, nil, on[userBoundary](s.putBoundary)),
		api.Write(schemas.DeleteUserPermissionsBoundary, schemas.DeleteUserPermissionsBoundaryRequest, nil, deleteBoundary[userRef](s)),
		api.Write(schemas.TagUser, schemas.TagUserRequest, nil, on[userTag](s.tag)),
		api.Write(schemas.UntagUser, schemas.UntagUserRequest, nil, on[userUntag](s.untag)),
		api.Read(schemas.ListUserTags, schemas.ListUserTagsRequest, schemas.ListUserTagsResponse, on[userPage](s.listTags)),
	}
}

func (s *Service) groupOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateGroup, schemas.CreateGroupRequest, schemas.CreateGroupResponse, createGroup),
		api.Read(schemas.GetGroup, schemas.GetGroupRequest, schemas.GetGroupResponse, on[groupPage](s.getGroup)),
		api.Write(schemas.UpdateGroup, schemas.UpdateGroupRequest, nil, s.updateGroup),
		api.Write(schemas.DeleteGroup, schemas.DeleteGroupRequest, nil, deleteEntity[groupRef](s)),
		api.Read(schemas.ListGroups, schemas.ListGroupsRequest, schemas.ListGroupsResponse, listGroups),
		api.Read(schemas.ListGroupsForUser, schemas.ListGroupsForUserRequest, schemas.ListGroupsForUserResponse, on[userPage](s.listGroupsForUser)),
		api.Write(schemas.AddUserToGroup, schemas.AddUserToGroupRequest, nil, s.addUserToGroup),
		api.Write(schemas.RemoveUserFromGroup, schemas.RemoveUserFromGroupRequest, nil, s.removeUserFromGroup),
		api.Write(schemas.PutGroupPolicy, schemas.PutGroupPolicyRequest, nil, on[groupInline](s.putInline)),
		api.Read(schemas.GetGroupPolicy, schemas.GetGroupPolicyRequest, schemas.GetGroupPolicyResponse, on[groupInlineName](s.getGroupPolicy)),
		api.Write(schemas.DeleteGroupPolicy, schemas.DeleteGroupPolicyRequest, nil, on[groupInlineName](s.deleteInline)),
		api.Read(schemas.ListGroupPolicies, schemas.ListGroupPoliciesRequest, schemas.ListGroupPoliciesResponse, on[groupPage](s.listInline)),
		api.Write(schemas.AttachGroupPolicy, schemas.AttachGroupPolicyRequest, nil, on[groupAttach](s.attach)),
		api.Write(schemas.DetachGroupPolicy, schemas.DetachGroupPolicyRequest, nil, on[groupAttach](s.detach)),
		api.Read(schemas.ListAttachedGroupPolicies, schemas.ListAttachedGroupPoliciesRequest, schemas.ListAttachedGroupPoliciesResponse, on[groupPrefix](s.listAttached)),
	}
}

func (s *Service) roleOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateRole, schemas.CreateRoleRequest, schemas.CreateRoleResponse, s.createRole),
		api.Read(schemas.GetRole, schemas.GetRoleRequest, schemas.GetRoleResponse, s.getRole),
		api.Write(schemas.UpdateRole, schemas.UpdateRoleRequest, schemas.UpdateRoleResponse, s.updateRole),
		api.Write(schemas.UpdateRoleDescription, schemas.UpdateRoleDescriptionRequest, schemas.UpdateRoleDescriptionResponse, s.updateRoleDescription),
		api.Write(schemas.UpdateAssumeRolePolicy, schemas.UpdateAssumeRolePolicyRequest, nil, s.updateAssumeRolePolicy),
		api.Write(schemas.DeleteRole, schemas.DeleteRoleRequest, nil, deleteEntity[roleRef](s)),
		api.Read(schemas.ListRoles, schemas.ListRolesRequest, schemas.ListRolesResponse, listRoles),
		api.Write(schemas.CreateServiceLinkedRole, schemas.CreateServiceLinkedRoleRequest, schemas.CreateServiceLinkedRoleResponse, s.createServiceLinkedRole),
		api.Write(schemas.DeleteServiceLinkedRole, schemas.DeleteServiceLinkedRoleRequest, schemas.DeleteServiceLinkedRoleResponse, s.deleteServiceLinkedRole),
		api.Read(schemas.GetServiceLinkedRoleDeletionStatus, schemas.GetServiceLinkedRoleDeletionStatusRequest, schemas.GetServiceLinkedRoleDeletionStatusResponse, getDeletionStatus),
		api.Write(schemas.PutRolePolicy, schemas.PutRolePolicyRequest, nil, on[roleInline](s.putInline)),
		api.Read(schemas.GetRolePolicy, schemas.GetRolePolicyRequest, schemas.GetRolePolicyResponse, on[roleInlineName](s.getRolePolicy)),
		api.Write(schemas.DeleteRolePolicy, schemas.DeleteRolePolicyRequest, nil, on[roleInlineName](s.deleteInline)),
		api.Read(schemas.ListRolePolicies, schemas.ListRolePoliciesRequest, schemas.ListRolePoliciesResponse, on[rolePage](s.listInline)),
		api.Write(schemas.AttachRolePolicy, schemas.AttachRolePolicyRequest, nil, on[roleAttach](s.attach)),
		api.Write(schemas.DetachRolePolicy, schemas.DetachRolePolicyRequest, nil, on[roleAttach](s.detach)),
		api.Read(schemas.ListAttachedRolePolicies, schemas.ListAttachedRolePoliciesRequest, schemas.ListAttachedRolePoliciesResponse, on[rolePrefix](s.listAttached)),
		api.Write(schemas.PutRolePermissionsBoundary, schemas.PutRolePermissionsBoundaryRequest, nil, on[roleBoundary](s.putBoundary)),
		api.Write(schemas.DeleteRolePermissionsBoundary, schemas.DeleteRolePermissionsBoundaryRequest, nil, deleteBoundary[roleRef](s)),
		api.Write(schemas.TagRole, schemas.TagRoleRequest, nil, on[roleTag](s.tag)),
		api.Write(schemas.UntagRole, schemas.UntagRoleRequest, nil, on[roleUntag](s.untag)),
		api.Read(schemas.ListRoleTags, schemas.ListRoleTagsRequest, schemas.ListRoleTagsResponse, on[rolePage](s.listTags)),
	}
}

func (s *Service) policyOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreatePolicy, schemas.CreatePolicyRequest, schemas.CreatePolicyResponse, s.createPolicy),
		api.Read(schemas.GetPolicy, schemas.GetPolicyRequest, schemas.GetPolicyResponse, s.getPolicy),
		api.Write(schemas.DeletePolicy, schemas.DeletePolicyRequest, nil, deleteEntity[policyRef](s)),
		api.Read(schemas.ListPolicies, schemas.ListPoliciesRequest, schemas.ListPoliciesResponse, listPolicies),
		api.Read(schemas.ListEntitiesForPolicy, schemas.ListEntitiesForPolicyRequest, schemas.ListEntitiesForPolicyResponse, s.listEntitiesForPolicy),
		api.Write(schemas.CreatePolicyVersion, schemas.CreatePolicyVersionRequest, schemas.CreatePolicyVersionResponse, s.createPolicyVersion),
		api.Read(schemas.GetPolicyVersion, schemas.GetPolicyVersionRequest, schemas.GetPolicyVersionResponse, s.getPolicyVersion),
		api.Write(schemas.SetDefaultPolicyVersion, schemas.SetDefaultPolicyVersionRequest, nil, s.setDefaultPolicyVersion),
		api.Write(schemas.DeletePolicyVersion, schemas.DeletePolicyVersionRequest, nil, s.deletePolicyVersion),
		api.Read(schemas.ListPolicyVersions, schemas.ListPolicyVersionsRequest, schemas.ListPolicyVersionsResponse, on[policyPage](s.listPolicyVersions)),
		api.Read(schemas.SimulateCustomPolicy, schemas.SimulateCustomPolicyRequest, schemas.SimulatePolicyResponse, simulateCustomPolicy),
		api.Read(schemas.SimulatePrincipalPolicy, schemas.SimulatePrincipalPolicyRequest, schemas.SimulatePolicyResponse, s.simulatePrincipalPolicy),
		api.Write(schemas.TagPolicy, schemas.TagPolicyRequest, nil, on[policyTag](s.tag)),
		api.Write(schemas.UntagPolicy, schemas.UntagPolicyRequest, nil, on[policyUntag](s.untag)),
		api.Read(schemas.ListPolicyTags, schemas.ListPolicyTagsRequest, schemas.ListPolicyTagsResponse, on[policyPage](s.listTags)),
	}
}

func (s *Service) profileOperations() []api.Operation {
	return []api.Operation{
		api.Write(schemas.CreateInstanceProfile, schemas.CreateInstanceProfileRequest, schemas.CreateInstanceProfileResponse, createInstanceProfile),
		api.Read(schemas.GetInstanceProfile, schemas.GetInstanceProfileRequest, schemas.GetInstanceProfileResponse, s.getInstanceProfile),
		api.Write(schemas.DeleteInstanceProfile, schemas.DeleteInstanceProfileRequest, nil, deleteEntity[profileRef](s)),
		api.Read(schemas.ListInstanceProfiles, schemas.ListInstanceProfilesRequest, schemas.ListInstanceProfilesResponse, listInstanceProfiles),
		api.Read(schemas.ListInstanceProfilesForRole, schemas.ListInstanceProfilesForRoleRequest, schemas.ListInstanceProfilesForRoleResponse, on[rolePage](s.listInstanceProfilesForRole)),
		api.Write(schemas.AddRoleToInstanceProfile, schemas.AddRoleToInstanceProfileRequest, nil, s.addRoleToInstanceProfile),
		api.Write(schemas.RemoveRoleFromInstanceProfile, schemas.RemoveRoleFromInstanceProfileRequest, nil, s.removeRoleFromInstanceProfile),
		api.Write(schemas.TagInstanceProfile, schemas.TagInstanceProfileRequest, nil, on[profileTag](s.tag)),
		api.Write(schemas.UntagInstanceProfile, schemas.UntagInstanceProfileRequest, nil, on[profileUntag](s.untag)),
		api.Read(schemas.ListInstanceProfileTags, schemas.ListInstanceProfileTagsRequest, schemas.ListInstanceProfileTagsResponse, on[profilePage](s.listTags)),
	}
}

func (s *Service) providerOperations() []api.Operation {
	create := api.Write(schemas.CreateOpenIDConnectProvider, schemas.CreateOpenIDConnectProviderRequest, schemas.CreateOpenIDConnectProviderResponse, s.createProvider)
	return []api.Operation{
		api.WithPermit(create.WithPrepare(api.Prepare(s.fetchThumbprint)), permitProvider),
		api.Read(schemas.GetOpenIDConnectProvider, schemas.GetOpenIDConnectProviderRequest, schemas.GetOpenIDConnectProviderResponse, s.getProvider),
		api.Write(schemas.DeleteOpenIDConnectProvider, schemas.DeleteOpenIDConnectProviderRequest, nil, deleteEntity[providerRef](s)),
		api.Read(schemas.ListOpenIDConnectProviders, schemas.ListOpenIDConnectProvidersRequest, schemas.ListOpenIDConnectProvidersResponse, listProviders),
		api.Write(schemas.AddClientIDToOpenIDConnectProvider, schemas.AddClientIDToOpenIDConnectProviderRequest, nil, s.addClientID),
		api.Write(schemas.RemoveClientIDFromOpenIDConnectProvider, schemas.RemoveClientIDFromOpenIDConnectProviderRequest, nil, s.removeClientID),
		api.Write(schemas.UpdateOpenIDConnectProviderThumbprint, schemas.UpdateOpenIDConnectProviderThumbprintRequest, nil, s.updateThumbprints),
		api.Write(schemas.TagOpenIDConnectProvider, schemas.TagOpenIDConnectProviderRequest, nil, on[providerTag](s.tag)),
		api.Write(schemas.UntagOpenIDConnectProvider, schemas.UntagOpenIDConnectProviderRequest, nil, on[providerUntag](s.untag)),
		api.Read(schemas.ListOpenIDConnectProviderTags, schemas.ListOpenIDConnectProviderTagsRequest, schemas.ListOpenIDConnectProviderTagsResponse, on[providerPage](s.listTags)),
	}
}
