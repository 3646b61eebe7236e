package component

import (
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/pinned"
)

// For lists what `slipway up` needs for a cluster of this version, kubectl included.
func For(k pinned.Kubernetes) []pinned.Component {
	list := slices.Concat(k.MemberComponents(), k.WorkerComponents(), []pinned.Component{k.Client()})
	for _, image := range k.DefaultImages() {
		list = appendNew(list, image.Component)
	}
	return list
}

// All lists what an offline run of these versions can need, add-ons included.
// With no arguments it covers every provided version.
func All(minors ...pinned.Kubernetes) []pinned.Component {
	if len(minors) == 0 {
		minors = pinned.Minors()
	}
	var list []pinned.Component
	for _, k := range minors {
		list = appendNew(list, For(k)...)
	}
	for _, image := range pinned.Images() {
		if image.Component.Name != pinned.KubernetesNode && !slices.Contains(Extras(), image.Component) {
			list = appendNew(list, image.Component)
		}
	}
	return append(list, pinned.CloudProviderRelease)
}

// Extras lists what All leaves out, since it takes long to build and few need it.
func Extras() []pinned.Component { return []pinned.Component{pinned.KarpenterRelease} }

// installCommand is what a user types to get a component.
func installCommand(c pinned.Component) string {
	const command = "slipway components install"
	if slices.Contains(Extras(), c) {
		return command + " --with " + c.Name
	}
	if !slices.Contains(All(pinned.UpToDefault()...), c) {
		for _, k := range pinned.Minors() {
			if slices.Contains(For(k), c) {
				return command + " --kubernetes " + k.Minor
			}
		}
	}
	return command
}

func appendNew(list []pinned.Component, more ...pinned.Component) []pinned.Component {
	for _, c := range more {
		if c != (pinned.Component{}) && !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}

// origin says what a component holds and where each source finds it.
type origin struct {
	programs  []string
	conda     *condaSpec // nil where conda-forge does not keep up with the pinned versions
	downloads []download // empty where the makers publish no binary
	recipe    recipe
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

func lookup(c pinned.Component) (origin, error) {
	if !versionPattern.MatchString(c.Version) {
		return origin{}, fmt.Errorf("component %q has no version of the form 1.2.3", c.String())
	}
	switch c.Name {
	case pinned.KubernetesServer:
		return kubernetes(c, "kube-apiserver", "kube-controller-manager", "kube-scheduler"), nil
	case pinned.KubernetesNode:
		return kubernetes(c, "kubelet", "kube-proxy"), nil
	case pinned.KubernetesClient:
		return kubernetes(c, "kubectl"), nil
	case pinned.Etcd:
		return etcd(c.Version), nil
	case pinned.Containerd:
		return containerd(c.Version), nil
	case pinned.Runc:
		return runc(c.Version), nil
	case pinned.CNIPlugins:
		return cniPlugins(c.Version), nil
	case pinned.CoreDNS:
		return coreDNS(c.Version), nil
	case pinned.CloudProvider:
		return cloudProvider(c.Version), nil
	case pinned.Karpenter:
		return karpenter(c.Version), nil
	case pinned.MetricsServer:
		return metricsServer(c.Version), nil
	}
	return origin{}, fmt.Errorf("%q is not a component that Slipway knows", c.Name)
}

// lastMinorOnConda is the newest Kubernetes whose pinned release conda-forge has. Asking it for
// another would fail only after the client has fetched the channel's index.
const lastMinorOnConda = "1.34"

func kubernetes(c pinned.Component, programs ...string) origin {
	o := origin{
		programs: programs,
		recipe:   recipe{module: "kubernetes-" + c.Version, tags: "selinux,notest"},
	}
	for _, p := range programs {
		url := fmt.Sprintf("https://dl.k8s.io/v%s/bin/linux/%s/%s", c.Version, runtime.GOARCH, p)
		o.downloads = append(o.downloads, download{url: url, checksums: url + ".sha256", program: p})
		o.recipe.packages = append(o.recipe.packages, "k8s.io/kubernetes/cmd/"+p)
	}
	parts := strings.Split(c.Version, ".")
	if parts[0]+"."+parts[1] <= lastMinorOnConda {
		o.conda = &condaSpec{packages: []string{c.Name + "==" + c.Version}}
	}
	for _, pkg := range []string{"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"} {
		o.recipe.variables = append(o.recipe.variables,
			pkg+".gitVersion=v"+c.Version, pkg+".gitMajor="+parts[0], pkg+".gitMinor="+parts[1],
			pkg+".gitCommit=", pkg+".gitTreeState=clean")
	}
	return o
}

func etcd(v string) origin {
	at := githubRelease("etcd-io/etcd", v)
	return origin{
		programs:  []string{"etcd", "etcdutl"},
		downloads: []download{{url: at + "etcd-v" + v + "-linux-" + runtime.GOARCH + ".tar.gz", checksums: at + "SHA256SUMS"}},
		recipe:    recipe{module: "etcd-" + v, packages: []string{"go.etcd.io/etcd/server/v3", "go.etcd.io/etcd/etcdutl/v3"}},
	}
}

func containerd(v string) origin {
	const module = "github.com/containerd/containerd/v2"
	url := githubRelease("containerd/containerd", v) + "containerd-static-" + v + "-linux-" + runtime.GOARCH + ".tar.gz"
	return origin{
		programs:  []string{"containerd", "containerd-shim-runc-v2", "ctr"},
		downloads: []download{{url: url, checksums: url + ".sha256sum"}},
		recipe: recipe{
			module:    "containerd-" + v,
			packages:  []string{module + "/cmd/containerd", module + "/cmd/containerd-shim-runc-v2", module + "/cmd/ctr"},
			tags:      "no_btrfs,no_devmapper,no_zfs,no_tracing,urfave_cli_no_docs",
			variables: []string{module + "/version.Version=v" + v},
		},
	}
}

func runc(v string) origin {
	at := githubRelease("opencontainers/runc", v)
	return origin{
		programs:  []string{"runc"},
		conda:     &condaSpec{packages: []string{"runc==" + v, "libseccomp>=2.6,<3"}, libraries: []string{"libseccomp.so.2"}},
		downloads: []download{{url: at + "runc." + runtime.GOARCH, checksums: at + "runc.sha256sum", program: "runc"}},
		recipe: recipe{
			module:   "runc-" + v,
			packages: []string{"github.com/opencontainers/runc"},
			tags:     "seccomp,netgo,osusergo,urfave_cli_no_docs",
			seccomp:  true,
		},
	}
}

func cniPlugins(v string) origin {
	const module = "github.com/containernetworking/plugins"
	url := githubRelease("containernetworking/plugins", v) + "cni-plugins-linux-" + runtime.GOARCH + "-v" + v + ".tgz"
	return origin{
		programs:  []string{"ptp", "host-local", "loopback", "portmap"},
		downloads: []download{{url: url, checksums: url + ".sha256"}},
		recipe: recipe{
			module: "cni-plugins-" + v,
			packages: []string{
				module + "/plugins/main/ptp", module + "/plugins/ipam/host-local",
				module + "/plugins/main/loopback", module + "/plugins/meta/portmap",
			},
			variables: []string{module + "/pkg/utils/buildversion.BuildVersion=v" + v},
		},
	}
}

func coreDNS(v string) origin {
	url := githubRelease("coredns/coredns", v) + "coredns_" + v + "_linux_" + runtime.GOARCH + ".tgz"
	return origin{
		programs:  []string{"coredns"},
		downloads: []download{{url: url, checksums: url + ".sha256"}},
		recipe:    recipe{module: "coredns-" + v, main: "coredns.go.txt", packages: []string{"slipway.build/coredns"}},
	}
}

func cloudProvider(v string) origin {
	return origin{
		programs: []string{"aws-service-controller"},
		recipe:   recipe{module: "cloud-provider-aws-" + v, main: "cloud-provider-aws.go.txt", packages: []string{"slipway.build/aws-service-controller"}},
	}
}

func karpenter(v string) origin {
	return origin{
		programs: []string{"karpenter"},
		recipe: recipe{
			module:    "karpenter-" + v,
			packages:  []string{"github.com/aws/karpenter-provider-aws/cmd/controller"},
			variables: []string{"sigs.k8s.io/karpenter/pkg/operator.Version=" + v},
		},
	}
}

func metricsServer(v string) origin {
	return origin{
		programs: []string{"metrics-server"},
		recipe: recipe{
			module:    "metrics-server-" + v,
			packages:  []string{"sigs.k8s.io/metrics-server/cmd/metrics-server"},
			variables: []string{"k8s.io/client-go/pkg/version.gitVersion=v" + v},
		},
	}
}

func githubRelease(repo, version string) string {
	return "https://github.com/" + repo + "/releases/download/v" + version + "/"
}
