// Package ebs is Slipway's CSI driver for EBS volumes. Its controller calls EC2 with its pod's own
// credentials, and its node plugin formats, mounts and grows what EC2 has attached.
package ebs

import (
	"path"

	corev1 "k8s.io/api/core/v1"
)

const (
	// Driver is the name under which manifests ask for it.
	Driver = "ebs.csi.aws.com"
	// DevicePath is the key under which the controller tells the node plugin where a volume appears.
	DevicePath = "devicePath"
	// ZoneLabel is the topology key of AWS's driver, which StorageClasses may use for the standard one.
	ZoneLabel = "topology.ebs.csi.aws.com/zone"
)

// InstanceOf returns a node's instance id.
func InstanceOf(node *corev1.Node) string { return path.Base(node.Spec.ProviderID) }
