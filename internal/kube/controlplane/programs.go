package controlplane

import (
	"fmt"
	"net/netip"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
)

const etcdURL = "https://127.0.0.1:2379"

var localAPI = fmt.Sprintf("https://127.0.0.1:%d", Port)

func program(name string, args ...string) fleet.Program {
	return fleet.Program{Name: name, Args: append([]string{pinned.BinDir + "/" + name}, args...)}
}

func (m Member) etcd() fleet.Program {
	peer := "https://" + netip.AddrPortFrom(m.Address, 2380).String()
	return program(Etcd,
		"--name="+m.ID,
		"--data-dir=/var/lib/etcd",
		"--listen-client-urls="+etcdURL,
		"--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer,
		"--initial-cluster="+m.ID+"="+peer,
		"--client-cert-auth", "--trusted-ca-file="+etcdCA.cert(), "--cert-file="+etcdServer.cert(), "--key-file="+etcdServer.key(),
		"--peer-client-cert-auth", "--peer-trusted-ca-file="+etcdCA.cert(), "--peer-cert-file="+etcdServer.cert(), "--peer-key-file="+etcdServer.key(),
		// A lone member has nobody to lose an election to, so it may hold one at once.
		"--heartbeat-interval=10", "--election-timeout=100",
		"--quota-backend-bytes=8589934592",
		"--log-level=warn",
	)
}

func (m Member) apiServer() fleet.Program {
	p := program(APIServer,
		fmt.Sprintf("--secure-port=%d", Port),
		"--advertise-address="+m.Address.String(),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range="+m.ServiceCIDR.String(),
		"--tls-cert-file="+serving.cert(), "--tls-private-key-file="+serving.key(),
		"--client-ca-file="+clusterCA.cert(),

		"--etcd-servers="+etcdURL,
		"--etcd-cafile="+etcdCA.cert(), "--etcd-certfile="+etcdClient.cert(), "--etcd-keyfile="+etcdClient.key(),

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
	return p
}

func (m Member) controllerManager() fleet.Program {
	p := controller(ControllerManager, controllerManager,
		"--cluster-name="+m.ClusterName,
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

func (m Member) scheduler() fleet.Program { return controller(Scheduler, scheduler) }

func controller(name string, user identity, args ...string) fleet.Program {
	p := program(name, append([]string{
		"--kubeconfig=" + user.kubeconfig(),
		"--authentication-kubeconfig=" + user.kubeconfig(),
		"--authorization-kubeconfig=" + user.kubeconfig(),
		"--authentication-skip-lookup",
		"--client-ca-file=" + clusterCA.cert(),
		"--bind-address=127.0.0.1",
		"--tls-cert-file=" + serving.cert(), "--tls-private-key-file=" + serving.key(),
		"--leader-elect=false",
		// At the default rate, the first ServiceAccounts take four seconds to appear.
		"--kube-api-qps=200", "--kube-api-burst=400",
		"--profiling=false",
	}, args...)...)
	p.WaitForURL = localAPI + "/readyz"
	return p
}
