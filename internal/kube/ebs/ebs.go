// Package ebs is Slipway's CSI driver for EBS volumes. Its controller calls EC2 with its pod's own
// credentials, and its node plugin formats, mounts and grows what EC2 has attached.
package ebs

import (
	"errors"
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

// ErrRawBlock refuses a volume without a file system. A kubelet would stack a loop device of its own on
// it, which a node cannot make, and which would outlive the node on the host's kernel.
var ErrRawBlock = errors.New("Slipway does not support raw block volumes (volumeMode: Block)") //nolint:staticcheck // a name

// InstanceOf returns a node's instance id.
func InstanceOf(node *corev1.Node) string { return path.Base(node.Spec.ProviderID) }
