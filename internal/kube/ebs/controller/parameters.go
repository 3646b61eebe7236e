package controller

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-k8s/slipway/internal/kube/ebs"
)

const gibibyte = 1 << 30

// gibibytes rounds up, as a volume's size is a whole number of them.
func gibibytes(size resource.Quantity) int64 { return (size.Value() + gibibyte - 1) / gibibyte }

func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

// order is CreateVolume's request apart from the zone, and the file system that the volume is to get.
type order struct {
	request url.Values
	fsType  string
}

func checkClaim(claim *corev1.PersistentVolumeClaim) error {
	switch {
	case claim.Spec.DataSource != nil || claim.Spec.DataSourceRef != nil:
		return errors.New("Slipway does not support snapshots or clones (dataSource)") //nolint:staticcheck // a name
	case claim.Spec.VolumeAttributesClassName != nil:
		return errors.New("Slipway does not support volumeAttributesClassName") //nolint:staticcheck // a name
	case claim.Spec.VolumeMode != nil && *claim.Spec.VolumeMode == corev1.PersistentVolumeBlock:
		return ebs.ErrRawBlock
	case claim.Spec.Selector != nil:
		return errors.New("claim Selector is not supported")
	}
	for _, mode := range claim.Spec.AccessModes {
		if mode != corev1.ReadWriteOnce && mode != corev1.ReadWriteOncePod {
			return fmt.Errorf("Volume capabilities not supported: an EBS volume cannot be %s", mode) //nolint:staticcheck // AWS's words
		}
	}
	return nil
}

// requestNames has CreateVolume's name for each StorageClass parameter that is passed on as it is.
var requestNames = map[string]string{"type": "VolumeType", "iops": "Iops", "throughput": "Throughput", "encrypted": "Encrypted", "kmskeyid": "KmsKeyId"}

// newOrder reads a StorageClass's parameters, whose names ignore letter case.
func newOrder(clusterName string, claim *corev1.PersistentVolumeClaim, parameters map[string]string) (order, error) {
	size, name := gibibytes(claim.Spec.Resources.Requests[corev1.ResourceStorage]), volumeName(claim)
	o := order{request: url.Values{"VolumeType": {"gp3"}, "Size": {strconv.FormatInt(size, 10)}, "ClientToken": {name}}}
	// AWS's managed policy allows only volumes that have the first two.
	tags := map[string]string{
		ebs.Driver + "/cluster": "true", "CSIVolumeName": name, ebs.Driver + "/cluster-name": clusterName,
		"KubernetesCluster": clusterName, "kubernetes.io/cluster/" + clusterName: "owned", "Name": clusterName + "-dynamic-" + name,
		"kubernetes.io/created-for/pv/name": name, "kubernetes.io/created-for/pvc/name": claim.Name, "kubernetes.io/created-for/pvc/namespace": claim.Namespace,
	}
	fill := strings.NewReplacer("{{ .PVCName }}", claim.Name, "{{ .PVCNamespace }}", claim.Namespace, "{{ .PVName }}", name)
	for _, parameter := range slices.Sorted(maps.Keys(parameters)) {
		switch lower, value := strings.ToLower(parameter), parameters[parameter]; {
		case requestNames[lower] != "":
			o.request.Set(requestNames[lower], value)
		case lower == "fstype" || lower == "csi.storage.k8s.io/fstype":
			o.fsType = strings.ToLower(value)
		case lower == "iopspergb":
			rate, err := strconv.ParseInt(value, 10, 32)
			if err != nil {
				return o, fmt.Errorf("the parameter %s is %q, which is no whole number", parameter, value)
			}
			o.request.Set("Iops", strconv.FormatInt(rate*size, 10))
		case strings.HasPrefix(lower, "tagspecification"):
			key, text, ok := strings.Cut(fill.Replace(value), "=")
			if !ok || strings.Contains(text, "{{") {
				return o, fmt.Errorf("the parameter %s must be key=value, with no template but {{ .PVCName }}, {{ .PVCNamespace }} and {{ .PVName }}", parameter)
			}
			tags[key] = text
		default:
			return o, fmt.Errorf("Slipway does not support the StorageClass parameter %s", parameter) //nolint:staticcheck // a name
		}
	}
	o.request.Set("TagSpecification.1.ResourceType", "volume")
	for i, key := range slices.Sorted(maps.Keys(tags)) {
		prefix := fmt.Sprintf("TagSpecification.1.Tag.%d.", i+1)
		o.request.Set(prefix+"Key", key)
		o.request.Set(prefix+"Value", tags[key])
	}
	o.fsType = cmp.Or(o.fsType, "ext4")
	return o, checkClaim(claim)
}
