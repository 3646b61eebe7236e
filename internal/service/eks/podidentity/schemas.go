package podidentity

import (
	"net/http"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/prelude"
	"github.com/aws/smithy-go/traits"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/wire"
)

// The error codes of EKS Auth.
var (
	accessDenied     = api.Code{Name: "AccessDeniedException", Status: http.StatusBadRequest}
	expiredToken     = api.Code{Name: "ExpiredTokenException", Status: http.StatusBadRequest}
	invalidRequest   = api.Code{Name: "InvalidRequestException", Status: http.StatusBadRequest}
	invalidToken     = api.Code{Name: "InvalidTokenException", Status: http.StatusBadRequest}
	resourceNotFound = api.Code{Name: "ResourceNotFoundException", Status: http.StatusNotFound}
	unavailable      = api.Code{Name: "ServiceUnavailableException", Status: http.StatusServiceUnavailable}
)

// AuthAPI is EKS Auth for the gateway. The SDK has no schemas for it, so they are declared here.
func (s *Service) AuthAPI() api.Service {
	operation := shape("AssumeRoleForPodIdentity", smithy.ShapeTypeOperation,
		&traits.HTTP{Method: http.MethodPost, URI: "/clusters/{clusterName}/assume-role-for-pod-identity", Code: http.StatusOK})
	request := structure("AssumeRoleForPodIdentityRequest", "token", "eksNodeName", "instanceId", "zone")
	request.AddMember("clusterName", prelude.String, &traits.HTTPLabel{})

	credentials := structure("Credentials", "sessionToken", "secretAccessKey", "accessKeyId")
	credentials.AddMember("expiration", prelude.Timestamp)
	response := structure("AssumeRoleForPodIdentityResponse", "audience")
	response.AddMember("subject", structure("Subject", "namespace", "serviceAccount"))
	response.AddMember("podIdentityAssociation", structure("PodIdentityAssociation", "associationArn", "associationId"))
	response.AddMember("assumedRoleUser", structure("AssumedRoleUser", "arn", "assumeRoleId"))
	response.AddMember("credentials", credentials)

	return api.Service{
		Name: "eks-auth", Schema: smithy.NewServiceSchema(shape("EKSAuthFrontend", smithy.ShapeTypeService), "2023-11-26"), Protocol: wire.RestJSON1,
		Operations: []api.Operation{api.Write(operation, request, response, s.exchange).WithPrepare(api.Prepare(s.prepareExchange))},
	}
}

func shape(name string, kind smithy.ShapeType, ts ...smithy.Trait) *smithy.Schema {
	return smithy.NewSchema(smithy.ShapeID{Namespace: "com.amazonaws.eksauth", Name: name}, kind, 0, ts...)
}

// structure is a shape whose members are strings.
func structure(name string, members ...string) *smithy.Schema {
	s := shape(name, smithy.ShapeTypeStructure)
	for _, member := range members {
		s.AddMember(member, prelude.String)
	}
	return s
}
