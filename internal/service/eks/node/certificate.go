package node

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	userPrefix = "system:node:"
	nodesGroup = "system:nodes"
)

// kubeletUsage is the one extended key usage that each of the kubelet's signers is for.
var kubeletUsage = map[string]certificatesv1.KeyUsage{
	certificatesv1.KubeAPIServerClientKubeletSignerName: certificatesv1.UsageClientAuth,
	certificatesv1.KubeletServingSignerName:             certificatesv1.UsageServerAuth,
}

// awaitsVerdict reports whether a request is a node's, for one of the kubelet's certificates, and undecided.
// Any other is left to the cluster's administrators.
func awaitsVerdict(request *certificatesv1.CertificateSigningRequest) bool {
	_, ours := kubeletUsage[request.Spec.SignerName]
	return ours && strings.HasPrefix(request.Spec.Username, userPrefix) && len(request.Status.Conditions) == 0
}

// verdict is the condition that approves or denies a request which awaits one.
func verdict(request certificatesv1.CertificateSigningRequestSpec, live []Worker) certificatesv1.CertificateSigningRequestCondition {
	if err := checkRequest(request, live); err != nil {
		return certificatesv1.CertificateSigningRequestCondition{
			Type: certificatesv1.CertificateDenied, Status: corev1.ConditionTrue, Reason: "NotTheNodesOwn", Message: err.Error(),
		}
	}
	return certificatesv1.CertificateSigningRequestCondition{
		Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "AutoApproved",
		Message: "The node asked for a certificate of its own name and address.",
	}
}

// checkRequest says why a request is not a live worker's, for a certificate that names only itself.
func checkRequest(request certificatesv1.CertificateSigningRequestSpec, live []Worker) error {
	i := slices.IndexFunc(live, func(w Worker) bool { return request.Username == userPrefix+w.NodeName })
	if i < 0 {
		return fmt.Errorf("%s is not a running worker of this cluster", request.Username)
	}
	if !slices.Contains(request.Groups, nodesGroup) {
		return fmt.Errorf("%s is not in the group %s", request.Username, nodesGroup)
	}
	if err := checkUsages(request); err != nil {
		return err
	}
	asked, err := parseRequest(request.Request)
	if err != nil {
		return err
	}
	if asked.Subject.CommonName != request.Username || !slices.Equal(asked.Subject.Organization, []string{nodesGroup}) {
		return fmt.Errorf("the subject %q is not %s in %s alone", asked.Subject, request.Username, nodesGroup)
	}
	return checkNames(asked, live[i], request.SignerName == certificatesv1.KubeletServingSignerName)
}

func checkUsages(request certificatesv1.CertificateSigningRequestSpec) error {
	allowed := []certificatesv1.KeyUsage{kubeletUsage[request.SignerName], certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment}
	for _, usage := range request.Usages {
		if !slices.Contains(allowed, usage) {
			return fmt.Errorf("the usage %q is not for %s", usage, request.SignerName)
		}
	}
	return nil
}

func parseRequest(text []byte) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(text)
	if block == nil {
		return nil, errors.New("the request is not PEM")
	}
	asked, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return nil, err
	}
	return asked, asked.CheckSignature()
}

func checkNames(asked *x509.CertificateRequest, w Worker, serving bool) error {
	if len(asked.EmailAddresses)+len(asked.URIs) > 0 {
		return errors.New("a node has no e-mail address or URI")
	}
	for _, name := range asked.DNSNames {
		if !serving || name != w.NodeName {
			return fmt.Errorf("this certificate of %s cannot have the name %q", w.NodeName, name)
		}
	}
	for _, address := range asked.IPAddresses {
		if !serving || !address.Equal(net.IP(w.Address.AsSlice())) {
			return fmt.Errorf("this certificate of %s cannot have the address %s", w.NodeName, address)
		}
	}
	return nil
}
