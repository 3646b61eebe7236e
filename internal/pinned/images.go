package pinned

// Registry is the host name in every system image's reference. No such host exists:
// nodes pull from the server, which assembles the images from the component cache.
const Registry = "registry.slipway.internal"

// Image is a system image: parts of the base layer plus programs of one component.
type Image struct {
	Repository string
	Tag        string
	Component  Component // zero when the image runs slipway itself
	Programs   []string  // those of the component's programs that the image holds
	Slipway    bool      // whether the image holds slipway
	Entrypoint []string
	Upstream   string // the repository in which the makers publish the same release, if this image stands in for it
}

// Reference is the name under which a pod asks for the image.
func (i Image) Reference() string { return Registry + "/" + i.Repository + ":" + i.Tag }

// PauseImage holds each pod's namespaces open.
func PauseImage() Image {
	return Image{Repository: "pause", Tag: "v1", Slipway: true, Entrypoint: []string{BinDir + "/slipway", "internal", "pause"}}
}

// CNIImage installs the CNI plugins and their configuration on a node.
func CNIImage() Image {
	return Image{
		Repository: "cni-plugins", Tag: "v" + CNIPluginsRelease.Version,
		Component: CNIPluginsRelease, Programs: []string{"ptp", "host-local", "loopback", "portmap"},
		Slipway: true, Entrypoint: []string{BinDir + "/slipway", "internal", "install-cni"},
	}
}

// PodIdentityAgentImage gives the pods of a node their roles' credentials.
func PodIdentityAgentImage() Image {
	return Image{Repository: "pod-identity-agent", Tag: "v1", Slipway: true, Entrypoint: []string{BinDir + "/slipway", "internal", "pod-identity-agent"}}
}

// EBSDriverImage is both halves of the CSI driver for EBS volumes.
func EBSDriverImage() Image {
	return Image{Repository: "ebs-csi-driver", Tag: "v1", Slipway: true, Entrypoint: []string{BinDir + "/slipway", "internal"}}
}

// KubeProxyImage is this version's kube-proxy.
func (k Kubernetes) KubeProxyImage() Image { return programImage("kube-proxy", k.Node()) }

// CoreDNSImage is the image of one CoreDNS release.
func CoreDNSImage(release Component) Image { return programImage("coredns", release) }

// MetricsServerImage is the image of metrics-server.
func MetricsServerImage() Image { return programImage("metrics-server", MetricsServerRelease) }

// KarpenterImage is Karpenter's controller.
func KarpenterImage() Image {
	image := programImage("karpenter", KarpenterRelease)
	image.Upstream = "public.ecr.aws/karpenter/controller"
	return image
}

// Images lists every system image.
func Images() []Image {
	images := []Image{
		PauseImage(), CNIImage(), MetricsServerImage(), PodIdentityAgentImage(), EBSDriverImage(),
		CoreDNSImage(CoreDNSRelease), CoreDNSImage(CoreDNSLatestRelease), KarpenterImage(),
	}
	for _, k := range Minors() {
		images = append(images, k.KubeProxyImage())
	}
	return images
}

// DefaultImages lists the images that every node of a new cluster pulls.
func (k Kubernetes) DefaultImages() []Image {
	return []Image{PauseImage(), CNIImage(), k.KubeProxyImage(), CoreDNSImage(k.CoreDNS())}
}

func programImage(program string, c Component) Image {
	return Image{
		Repository: program, Tag: "v" + c.Version,
		Component: c, Programs: []string{program}, Entrypoint: []string{BinDir + "/" + program},
	}
}
