package controlplane

import (
	"bytes"
	"fmt"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/pki"
)

const (
	configDir           = "/etc/kubernetes/"
	signingKeyPath      = configDir + "pki/service-account.key"
	verifyingKeysPath   = configDir + "pki/service-account-all.key"
	tokenWebhookPath    = configDir + "token-webhook.kubeconfig"
	accessWebhookPath   = configDir + "access-webhook.kubeconfig"
	admissionPath       = configDir + "admission.yaml"
	admissionUsersPath  = configDir + "admission.kubeconfig"
	gatedKubeconfigPath = configDir + "controller-manager-gated.kubeconfig"
	authorizationPath   = configDir + "authorization.yaml"

	proxyClientUser   = "front-proxy-client"
	kubeletClientUser = "kube-apiserver-kubelet-client"
)

// identity names a certificate's files.
type identity string

const (
	clusterCA         identity = "ca"
	proxyCA           identity = "front-proxy-ca"
	etcdCA            identity = "etcd-ca"
	serving           identity = "apiserver"
	kubeletClient     identity = "apiserver-kubelet-client"
	proxyClient       identity = "front-proxy-client"
	etcdServer        identity = "etcd"
	controllerManager identity = "controller-manager"
	scheduler         identity = "scheduler"
)

func (i identity) cert() string       { return configDir + "pki/" + string(i) + ".crt" }
func (i identity) key() string        { return configDir + "pki/" + string(i) + ".key" }
func (i identity) kubeconfig() string { return configDir + string(i) + ".kubeconfig" }

func file(path string, content []byte) fleet.File {
	return fleet.File{Path: path, Mode: 0o600, Content: content}
}

func (m Member) files() ([]fleet.File, error) {
	files := []fleet.File{
		file(clusterCA.cert(), m.CA.Cert), file(clusterCA.key(), m.CA.Key),
		file(proxyCA.cert(), m.ProxyCA.Cert), file(fleet.EtcdCAPath, m.EtcdCA.Cert),
		file(signingKeyPath, m.SigningKeys[0]), file(verifyingKeysPath, bytes.Join(m.SigningKeys, nil)),
		file(auditPolicyPath, []byte(auditPolicy)),
		file(authorizationPath, []byte(authorizationConfig)),
		file(encryptionPath, m.Encryption.config()),
		file(admissionPath, []byte(admissionConfig)), file(admissionUsersPath, admissionUsers()),
		file(gatedKubeconfigPath, gatedKubeconfig()),
		file(scheduler.kubeconfig(), kubeconfig(localAPI, clusterCA.cert(), fmt.Sprintf("{client-certificate: %q, client-key: %q}", scheduler.cert(), scheduler.key()))),
		file(tokenWebhookPath, webhookKubeconfig(TokenReviewPath)),
		file(accessWebhookPath, webhookKubeconfig(AccessReviewPath)),
	}
	for _, c := range m.certificates() {
		pair, err := c.authority.Issue(c.request)
		if err != nil {
			return nil, fmt.Errorf("issuing %s: %w", c.identity, err)
		}
		files = append(files, file(c.identity.cert(), pair.Cert), file(c.identity.key(), pair.Key))
	}
	return files, nil
}

type certificate struct {
	identity  identity
	authority pki.Authority
	request   pki.Request
}

// certificates lists what the member needs. None carries system:masters, which would skip every authorizer.
func (m Member) certificates() []certificate {
	own := []netip.Addr{loopback}
	if m.Address.IsValid() {
		own = append(own, m.Address)
	}
	api := pki.Request{
		CommonName: APIServer, Server: true,
		DNSNames:  []string{"localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"},
		Addresses: append([]netip.Addr{m.serviceAddress()}, own...),
	}
	for _, host := range m.Hosts {
		api.AddHost(host)
	}
	client := func(user string) pki.Request { return pki.Request{CommonName: user, Client: true} }
	return []certificate{
		{serving, m.CA, api},
		{kubeletClient, m.CA, client(kubeletClientUser)},
		{controllerManager, m.CA, client("system:kube-controller-manager")},
		{scheduler, m.CA, client("system:kube-scheduler")},
		{proxyClient, m.ProxyCA, client(proxyClientUser)},
		{etcdServer, m.EtcdCA, pki.Request{CommonName: m.ID, Server: true, Client: true, Addresses: own}},
	}
}

func webhookKubeconfig(path string) []byte {
	return kubeconfig(fleet.ServerURL+path, fleet.ServerCAPath, fmt.Sprintf("{tokenFile: %q}", fleet.CredentialPath))
}

func kubeconfig(server, caPath, credentials string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: default
contexts: [{name: default, context: {cluster: default, user: default}}]
clusters: [{name: default, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: default, user: %s}]
`, server, caPath, credentials)
}

const admissionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: MutatingAdmissionWebhook
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: "` + admissionUsersPath + `"}
`

// admissionUsers names a user after the server's address, so no other webhook is sent the machine's credential.
func admissionUsers() []byte {
	return fmt.Appendf(nil, "apiVersion: v1\nkind: Config\nusers: [{name: \"%s:443\", user: {tokenFile: %q}}]\n", fleet.Gateway, fleet.CredentialPath)
}

// authorizationConfig puts Slipway first and caches nothing, so that a revocation holds on the next
// request; a TTL of 0s would mean five minutes. Without the second clause of the match condition, a
// user whom RBAC lets impersonate could forge the extra, by its name or, from 1.36, among several under
// "*". Kubelets and controllers match neither clause, so they work without the server.
const authorizationConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
  - type: Webhook
    name: eks
    webhook:
      authorizedTTL: 1ns
      unauthorizedTTL: 1ns
      timeout: 10s
      failurePolicy: Deny
      subjectAccessReviewVersion: v1
      matchConditionSubjectAccessReviewVersion: v1
      connectionInfo: {type: KubeConfigFile, kubeConfigFile: "` + accessWebhookPath + `"}
      matchConditions:
        - expression: >-
            (has(request.extra) && '` + IdentityExtra + `' in request.extra) ||
            (has(request.resourceAttributes) && request.resourceAttributes.verb.startsWith('impersonate') &&
            request.resourceAttributes.resource == 'userextras' &&
            (request.resourceAttributes.subresource == '*' ||
            request.resourceAttributes.subresource.lowerAscii().startsWith('` + ExtraPrefix + `')))
  - {type: Node, name: node}
  - {type: RBAC, name: rbac}
`
