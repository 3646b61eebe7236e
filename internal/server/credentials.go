package server

import (
	"os"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
	"github.com/slipway-k8s/slipway/internal/service/eks/admission"
	"github.com/slipway-k8s/slipway/internal/service/eks/issuer"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
)

// stsHosts are AWS's own names for STS, which lead to this server inside a VPC. The Go SDK
// exchanges a web identity token there even when AWS_ENDPOINT_URL says otherwise.
var stsHosts = func() []string {
	hosts := []string{"sts.amazonaws.com"}
	for _, region := range api.Regions() {
		hosts = append(hosts, "sts."+region+".amazonaws.com")
	}
	return hosts
}()

func (s *server) newIssuers() *issuer.Service {
	return issuer.New(issuer.Config{
		DB: s.db, Address: s.installation.publicAddress(), Chain: s.installation.tls.Certificates[0].Certificate, Offline: s.Offline,
	})
}

// podTrust has the host's roots too, since AWS_CA_BUNDLE replaces all that an SDK would trust.
func (s *server) podTrust() []byte {
	return append(pki.HostRoots(os.Getenv("SSL_CERT_FILE")), s.installation.ca.Cert...)
}

// wirePodCredentials returns what makes clusters call the admission webhook.
func (s *server) wirePodCredentials() admission.Installer {
	s.podIdentity = podidentity.New(podidentity.Config{DB: s.db, IAM: s.iam, Sessions: s.sts, Instances: s.ec2, Clients: s.clients})
	s.admission = admission.New(s.db, admission.Credentials{DB: s.db, Associations: s.podIdentity, Clients: s.clients}, s.fargate)
	s.apis = append(s.apis, s.podIdentity.AuthAPI())
	return admission.Installer{ServerCA: s.installation.ca.Cert}
}
