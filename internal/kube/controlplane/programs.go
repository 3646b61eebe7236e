package controlplane

import (
	"fmt"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

var (
	localAPI = fmt.Sprintf("https://127.0.0.1:%d", Port)
	readyURL = localAPI + "/readyz"
)

// collectLess trades memory for a quicker start, most of which goes into building schemas that are soon garbage.
const collectLess = "GOGC=200"

func program(name string, args ...string) fleet.Program {
	return fleet.Program{Name: name, Args: append([]string{pinned.BinDir + "/" + name}, args...), Env: []string{collectLess}}
}

// serviceAddress is that of the kubernetes Service.
func (m Member) serviceAddress() netip.Addr { return m.ServiceCIDR.Addr().Next() }

func (m Member) apiServer() fleet.Program {
	p := program(APIServer,
		fmt.Sprintf("--secure-port=%d", Port),
		// With no endpoint reconciler, this address shows only in discovery.
		"--advertise-address="+m.serviceAddress().String(),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range="+m.ServiceCIDR.String(),
		"--tls-cert-file="+serving.cert(), "--tls-private-key-file="+serving.key(),
		"--client-ca-file="+clusterCA.cert(),

		"--etcd-servers=unix://"+etcdSocket,

		"--authentication-token-webhook-config-file="+tokenWebhookPath,
		"--authentication-token-webhook-version=v1",
		"--authentication-token-webhook-cache-ttl=0s",
		"--authorization-config="+authorizationPath,

		"--service-account-issuer="+m.Issuer,
		"--service-account-jwks-uri="+m.Issuer+"/keys",
		"--service-account-signing-key-file="+signingKeyPath,
		"--service-account-key-file="+verifyingKeysPath,
		"--service-account-max-token-expiration="+MaxTokenLifetime.String(),
		"--api-audiences=https://kubernetes.default.svc",

		"--kubelet-certificate-authority="+clusterCA.cert(),
		"--kubelet-client-certificate="+kubeletClient.cert(), "--kubelet-client-key="+kubeletClient.key(),
		"--kubelet-preferred-address-types=InternalIP",

		// A member has no kube-proxy, so it reaches webhooks and aggregated APIs at their pods.
		"--enable-aggregator-routing",
		"--proxy-client-cert-file="+proxyClient.cert(), "--proxy-client-key-file="+proxyClient.key(),
		"--requestheader-client-ca-file="+proxyCA.cert(),
		"--requestheader-allowed-names="+proxyClientUser,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",

		"--encryption-provider-config="+encryptionPath,
		"--allow-privileged",
		"--enable-admission-plugins=NodeRestriction,ExtendedResourceToleration",
		"--admission-control-config-file="+admissionPath,
		"--profiling=false",
		// Without it, open watches hold a shutdown for a minute.
		"--shutdown-watch-termination-grace-period=2s",
	)
	p.Watches = []string{signingKeyPath, verifyingKeysPath, encryptionPath}
	if m.Replicated || m.Origin != Founded {
		// An API server gives up on an etcd that is a learner, or has no data or no quorum yet.
		p.WaitForURL = etcdHealthURL + "/readyz"
	}
	return p
}

func (m Member) controllerManager() fleet.Program {
	p := m.controller(ControllerManager,
		"--kubeconfig="+gatedKubeconfigPath,
		"--use-service-account-credentials",
		"--service-account-private-key-file="+signingKeyPath,
		"--root-ca-file="+clusterCA.cert(),
		// As on EKS, only kubelets get certificates: a client certificate could never be revoked.
		"--cluster-signing-kubelet-client-cert-file="+clusterCA.cert(), "--cluster-signing-kubelet-client-key-file="+clusterCA.key(),
		"--cluster-signing-kubelet-serving-cert-file="+clusterCA.cert(), "--cluster-signing-kubelet-serving-key-file="+clusterCA.key(),
	)
	p.Watches = []string{signingKeyPath}
	return p
}

func (m Member) scheduler() fleet.Program {
	p := m.controller(Scheduler, "--kubeconfig="+scheduler.kubeconfig())
	p.WaitForURL = readyURL
	return p
}

func (m Member) controller(name string, args ...string) fleet.Program {
	p := program(name, append([]string{
		// Nothing could reach its port, and serving on one begins with making two RSA keys.
		"--secure-port=0",
		// At the default rate, the first ServiceAccounts take four seconds to appear.
		"--kube-api-qps=200", "--kube-api-burst=400",
		"--profiling=false",
	}, args...)...)
	if m.Replicated {
		p.Args = append(p.Args, "--leader-elect-lease-duration=10s", "--leader-elect-renew-deadline=8s", "--leader-elect-retry-period=1s")
	} else {
		p.Args = append(p.Args, "--leader-elect=false")
	}
	p.WaitForPath = etcdSocket // etcd and the API server have the processors first
	return p
}
