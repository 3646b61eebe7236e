package controller

import (
	"context"
	"net/url"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

func (c *controller) expanding() (all []work) {
	for _, claim := range c.claims.All() {
		pv, wanted := c.volumes.Get(claim.Spec.VolumeName), claim.Spec.Resources.Requests.Storage()
		// AllocatedResources records that this controller has done its part, and the node's is left.
		short := wanted.Cmp(*claim.Status.Capacity.Storage()) > 0 && wanted.Cmp(*claim.Status.AllocatedResources.Storage()) > 0
		if pv != nil && volumeID(pv) != "" && claim.Status.Phase == corev1.ClaimBound && short {
			all = append(all, work{referToClaim(claim), "VolumeResizeFailed", func(ctx context.Context) (bool, error) { return c.expand(ctx, claim.DeepCopy(), pv.DeepCopy()) }})
		}
	}
	return all
}

// expand grows the volume, and then leaves the file system to the kubelet.
func (c *controller) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) (done bool, err error) {
	v, err := c.ec2.volume(ctx, volumeID(pv))
	if err != nil {
		return false, err
	}
	if size := gibibytes(*claim.Spec.Resources.Requests.Storage()); size > v.Size {
		return false, c.ec2.call(ctx, "ModifyVolume", url.Values{"VolumeId": {v.ID}, "Size": {strconv.FormatInt(size, 10)}}, nil)
	}
	if done, err := c.ec2.modified(ctx, v.ID); !done || err != nil {
		return false, err
	}
	pv.Spec.Capacity = capacity(v.Size)
	if _, err := client.Volumes.In(c.kube, "").Update(ctx, pv); err != nil {
		return false, err
	}
	claim.Status.AllocatedResources = pv.Spec.Capacity
	claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: corev1.PersistentVolumeClaimNodeResizePending}
	claim.Status.Conditions = []corev1.PersistentVolumeClaimCondition{{
		Type: corev1.PersistentVolumeClaimFileSystemResizePending, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(),
		Message: "Waiting for the node to grow the file system.",
	}}
	_, err = client.Claims.In(c.kube, claim.Namespace).Update(ctx, claim, "status")
	return true, err
}
