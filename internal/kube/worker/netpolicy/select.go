package netpolicy

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Cluster is what the rules are made from.
type Cluster struct {
	Policies   []*networkingv1.NetworkPolicy
	Pods       []*corev1.Pod
	Namespaces []*corev1.Namespace
}

type pod struct {
	*corev1.Pod
	address         netip.Addr
	namespaceLabels map[string]string
}

type podList []pod

// networkedPods are those that hold an address of their own. A finished pod still shows one, which another may have by now.
func (c Cluster) networkedPods() (pods podList) {
	namespaceLabels := make(map[string]map[string]string, len(c.Namespaces))
	for _, n := range c.Namespaces {
		namespaceLabels[n.Name] = n.Labels
	}
	for _, p := range c.Pods {
		address, _ := netip.ParseAddr(p.Status.PodIP)
		if address.Is4() && !p.Spec.HostNetwork && p.Status.Phase != corev1.PodSucceeded && p.Status.Phase != corev1.PodFailed {
			pods = append(pods, pod{p, address, namespaceLabels[p.Namespace]})
		}
	}
	return pods
}

func (l podList) where(keep func(pod) bool) podList {
	return slices.DeleteFunc(slices.Clone(l), func(p pod) bool { return !keep(p) })
}

// String is the pods' addresses as an nftables set.
func (l podList) String() string {
	addresses := make([]string, len(l))
	for i, p := range l {
		addresses[i] = p.address.String()
	}
	slices.Sort(addresses)
	return "{ " + strings.Join(slices.Compact(addresses), ", ") + " }"
}

func (l podList) byPortNamed(name string, protocol corev1.Protocol) map[int32]podList {
	byNumber := map[int32]podList{}
	for _, p := range l {
		for _, container := range slices.Concat(p.Spec.Containers, p.Spec.InitContainers) {
			for _, port := range container.Ports {
				if port.Name == name && port.Protocol == protocol {
					byNumber[port.ContainerPort] = append(byNumber[port.ContainerPort], p)
				}
			}
		}
	}
	return byNumber
}

// matches takes a missing selector to select everything.
func matches(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

// peer is the other end of what a rule allows: anyone, a block of addresses, or some pods.
type peer struct {
	anyone bool
	block  netip.Prefix
	except []netip.Prefix
	pods   podList // for anyone or a block, those in which a port's name is looked up
}

// peers leaves out those that match no address.
func (l podList) peers(namespace string, declared []networkingv1.NetworkPolicyPeer) (all []peer) {
	if len(declared) == 0 {
		return []peer{{anyone: true, pods: l}}
	}
	for _, d := range declared {
		if d.IPBlock != nil {
			if p, ok := blockPeer(d.IPBlock); ok {
				p.pods = l
				all = append(all, p)
			}
			continue
		}
		selected := l.where(func(p pod) bool {
			return (d.NamespaceSelector != nil || p.Namespace == namespace) && matches(d.NamespaceSelector, p.namespaceLabels) && matches(d.PodSelector, p.Labels)
		})
		if len(selected) > 0 {
			all = append(all, peer{pods: selected})
		}
	}
	return all
}

// blockPeer allows nothing of a block that is not wholly IPv4.
func blockPeer(block *networkingv1.IPBlock) (peer, bool) {
	var prefixes []netip.Prefix
	for _, text := range append([]string{block.CIDR}, block.Except...) {
		prefix, err := netip.ParsePrefix(text)
		if err != nil || !prefix.Addr().Is4() {
			return peer{}, false
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return peer{block: prefixes[0], except: prefixes[1:]}, true
}
