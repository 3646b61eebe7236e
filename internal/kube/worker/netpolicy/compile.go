package netpolicy

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// dropTable declares the table first, as deleting one that is missing is an error.
const dropTable = "table ip network-policy\ndelete table ip network-policy\n"

// Node is the node whose pods the rules protect.
type Node struct {
	Name    string
	Address netip.Addr
}

// Compile returns input for `nft -f` that replaces the node's rules in one transaction.
// No name or label reaches the text: it holds only parsed addresses and numbers.
//
// As on AWS, traffic between a pod and its own node's address is always allowed, so probes work.
func Compile(node Node, c Cluster) string {
	pods := c.networkedPods()
	in, out := &chain{direction: ingress}, &chain{direction: egress}
	for _, p := range c.Policies {
		subjects := pods.where(func(pod pod) bool {
			return pod.Spec.NodeName == node.Name && pod.Namespace == p.Namespace && matches(&p.Spec.PodSelector, pod.Labels)
		})
		if len(subjects) == 0 {
			continue
		}
		if slices.Contains(p.Spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			in.isolated = append(in.isolated, subjects...)
			for _, rule := range p.Spec.Ingress {
				in.allow(subjects, pods.peers(p.Namespace, rule.From), rule.Ports)
			}
		}
		if slices.Contains(p.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			out.isolated = append(out.isolated, subjects...)
			for _, rule := range p.Spec.Egress {
				out.allow(subjects, pods.peers(p.Namespace, rule.To), rule.Ports)
			}
		}
	}
	return dropTable + fmt.Sprintf(`table ip network-policy {
chain from-pod {
%s}
chain to-pod {
%s}
chain forward {
type filter hook forward priority filter
ct state established,related accept
jump from-pod
jump to-pod
}
chain input {
type filter hook input priority filter
ct state established,related accept
ip daddr != %s jump from-pod
}
}
`, out, in, node.Address)
}

// direction names the parts of a packet that a chain looks at.
type direction struct {
	subject, peer string
	// block and blockPort are matched for an ipBlock. AWS judges a pod's packets before a
	// Service's address is translated, so an egress block must hold the address that was dialled.
	block, blockPort string
}

const port = "th dport"

var (
	ingress = direction{subject: "ip daddr", peer: "ip saddr", block: "ip saddr", blockPort: port}
	egress  = direction{subject: "ip saddr", peer: "ip daddr", block: "ct original ip daddr", blockPort: "ct original proto-dst"}
)

// chain returns for a packet that a policy allows, and drops any other of an isolated pod.
type chain struct {
	direction
	isolated podList
	allowed  []string
}

func (c *chain) String() string {
	var text strings.Builder
	for _, match := range slices.Compact(slices.Sorted(slices.Values(c.allowed))) {
		text.WriteString(match + " return\n")
	}
	if len(c.isolated) > 0 {
		fmt.Fprintf(&text, "%s %s drop\n", c.subject, c.isolated)
	}
	return text.String()
}

var protocols = map[corev1.Protocol]string{corev1.ProtocolTCP: "tcp", corev1.ProtocolUDP: "udp", corev1.ProtocolSCTP: "sctp"}

func (c *chain) allow(subjects podList, peers []peer, ports []networkingv1.NetworkPolicyPort) {
	for _, peer := range peers {
		match, portField := fmt.Sprintf("%s %s%s", c.subject, subjects, c.match(peer)), port
		if peer.block.IsValid() {
			portField = c.blockPort
		}
		if len(ports) == 0 {
			c.allowed = append(c.allowed, match)
		}
		for _, p := range ports {
			protocol := corev1.ProtocolTCP
			if p.Protocol != nil {
				protocol = *p.Protocol
			}
			destinations := peer.pods
			if c.direction == ingress {
				destinations = subjects
			}
			for _, ports := range portMatches(p, protocol, portField, destinations) {
				c.allowed = append(c.allowed, match+" meta l4proto "+protocols[protocol]+ports)
			}
		}
	}
}

func (c *chain) match(p peer) string {
	switch {
	case p.anyone:
		return ""
	case !p.block.IsValid():
		return fmt.Sprintf(" %s %s", c.peer, p.pods)
	}
	match := fmt.Sprintf(" %s %s", c.block, p.block)
	for _, except := range p.except {
		match += fmt.Sprintf(" %s != %s", c.block, except)
	}
	return match
}

// portMatches has one match for a number or a range. A name may stand for another number in each destination.
func portMatches(p networkingv1.NetworkPolicyPort, protocol corev1.Protocol, field string, destinations podList) (all []string) {
	switch {
	case p.Port == nil:
		return []string{""}
	case p.Port.Type == intstr.String:
		byNumber := destinations.byPortNamed(p.Port.StrVal, protocol)
		for _, number := range slices.Sorted(maps.Keys(byNumber)) {
			all = append(all, fmt.Sprintf(" ip daddr %s %s %d", byNumber[number], port, number))
		}
		return all
	case p.EndPort != nil && *p.EndPort > p.Port.IntVal:
		return []string{fmt.Sprintf(" %s %d-%d", field, p.Port.IntVal, *p.EndPort)}
	}
	return []string{fmt.Sprintf(" %s %d", field, p.Port.IntVal)}
}
