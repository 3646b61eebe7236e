package iam

import (
	"github.com/aws/aws-sdk-go-v2/service/iam/schemas"

	"github.com/slipway-k8s/slipway/internal/aws/api"
)

// absentOperations ask for things that no call here can make, so the true answer is always that there
// are none. Terraform and clean-up scripts make these calls before they delete a user.
func (s *Service) absentOperations() []api.Operation {
	return []api.Operation{
		api.Read(schemas.ListMFADevices, schemas.ListMFADevicesRequest, schemas.ListMFADevicesResponse,
			noneOfUser[struct {
				MFADevices  []api.None `wire:",always"`
				IsTruncated bool
			}](s, "ListMFADevices")),
		api.Read(schemas.ListSSHPublicKeys, schemas.ListSSHPublicKeysRequest, schemas.ListSSHPublicKeysResponse,
			noneOfUser[struct {
				SSHPublicKeys []api.None `wire:",always"`
				IsTruncated   bool
			}](s, "ListSSHPublicKeys")),
		api.Read(schemas.ListSigningCertificates, schemas.ListSigningCertificatesRequest, schemas.ListSigningCertificatesResponse,
			noneOfUser[struct {
				Certificates []api.None `wire:",always"`
				IsTruncated  bool
			}](s, "ListSigningCertificates")),
		api.Read(schemas.ListServiceSpecificCredentials, schemas.ListServiceSpecificCredentialsRequest, schemas.ListServiceSpecificCredentialsResponse,
			s.listServiceCredentials),
		api.Read(schemas.ListVirtualMFADevices, schemas.ListVirtualMFADevicesRequest, schemas.ListVirtualMFADevicesResponse, listVirtualDevices),
		api.Read(schemas.ListAccountAliases, schemas.ListAccountAliasesRequest, schemas.ListAccountAliasesResponse, listAccountAliases),
		api.Read(schemas.GetLoginProfile, schemas.GetLoginProfileRequest, schemas.GetLoginProfileResponse, s.noLoginProfile("GetLoginProfile")),
		api.Write(schemas.DeleteLoginProfile, schemas.DeleteLoginProfileRequest, nil, s.noLoginProfile("DeleteLoginProfile")),
	}
}

type userListInput struct {
	userOrSelf
	pageInput
}

// emptyPage checks the paging of a list that has no items.
func emptyPage(c *api.Call, action string, in pageInput) error {
	_, _, err := page(c, action, in, nil, func(item string) string { return item })
	return err
}

func noneOfUser[Out any](s *Service, action string) func(*api.Call, userListInput) (Out, error) {
	return func(c *api.Call, in userListInput) (none Out, err error) {
		if _, err := s.findUserOrSelf(c, action, in.userOrSelf); err != nil {
			return none, err
		}
		return none, emptyPage(c, action, in.pageInput)
	}
}

func noneInAccount(c *api.Call, action string, in pageInput) error {
	if err := c.Authorize("iam:"+action, "*"); err != nil {
		return err
	}
	return emptyPage(c, action, in)
}

type (
	serviceCredentialsInput struct {
		userListInput
		ServiceName string
	}
	serviceCredentialsOutput struct {
		ServiceSpecificCredentials []api.None `wire:",always"`
		IsTruncated                bool
	}
)

func (s *Service) listServiceCredentials(c *api.Call, in serviceCredentialsInput) (serviceCredentialsOutput, error) {
	return noneOfUser[serviceCredentialsOutput](s, "ListServiceSpecificCredentials")(c, in.userListInput)
}

type (
	virtualDevicesInput struct {
		pageInput
		AssignmentStatus string
	}
	virtualDevicesOutput struct {
		VirtualMFADevices []api.None `wire:",always"`
		IsTruncated       bool
	}
)

func listVirtualDevices(c *api.Call, in virtualDevicesInput) (virtualDevicesOutput, error) {
	return virtualDevicesOutput{}, noneInAccount(c, "ListVirtualMFADevices", in.pageInput)
}

type aliasesOutput struct {
	AccountAliases []string `wire:",always"`
	IsTruncated    bool
}

func listAccountAliases(c *api.Call, in pageInput) (aliasesOutput, error) {
	return aliasesOutput{}, noneInAccount(c, "ListAccountAliases", in)
}

func (s *Service) noLoginProfile(action string) func(*api.Call, userOrSelf) (api.None, error) {
	return func(c *api.Call, in userOrSelf) (api.None, error) {
		e, err := s.findUserOrSelf(c, action, in)
		if err != nil {
			return api.None{}, err
		}
		return api.None{}, noSuchEntity.Errorf("Login Profile for User %s cannot be found.", lastSegment(e.ARN))
	}
}
