package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/ebs"
)

const (
	// Kubernetes sets this to the driver's name for the in-tree provisioner kubernetes.io/aws-ebs too.
	wantedProvisioner = "volume.kubernetes.io/storage-provisioner"
	selectedNode      = "volume.kubernetes.io/selected-node"
	provisionedBy     = "pv.kubernetes.io/provisioned-by"
	reclaimFinalizer  = "external-provisioner.volume.kubernetes.io/finalizer"
)

func referToClaim(claim *corev1.PersistentVolumeClaim) corev1.ObjectReference {
	return referTo("v1", "PersistentVolumeClaim", claim)
}

func (c *controller) provisioning() (all []work) {
	for _, claim := range c.claims.All() {
		if claim.Annotations[wantedProvisioner] == ebs.Driver && claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil && c.volumes.Get(volumeName(claim)) == nil {
			all = append(all, work{referToClaim(claim), "ProvisioningFailed", func(ctx context.Context) (bool, error) { return true, c.provision(ctx, claim) }})
		}
	}
	return all
}

func (c *controller) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	className := cmp.Or(claim.Annotations[corev1.BetaStorageClassAnnotation], *cmp.Or(claim.Spec.StorageClassName, new("")))
	class, err := client.StorageClasses.In(c.kube, "").Get(ctx, className)
	if err != nil {
		return err
	}
	o, err := newOrder(c.clusterName, claim, class.Parameters)
	if err != nil {
		return err
	}
	zone, err := c.chooseZone(ctx, claim, class)
	if err != nil || zone == "" {
		return err
	}
	o.request.Set("AvailabilityZone", zone)
	var made volume
	if err := c.ec2.call(ctx, "CreateVolume", o.request, &made); err != nil {
		return fmt.Errorf("failed to provision volume with StorageClass %q: %w", class.Name, err)
	}
	if _, err = client.Volumes.In(c.kube, "").Create(ctx, persistentVolume(claim, class, made, o.fsType)); apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// chooseZone returns "" while the claim waits for the scheduler to pick a node.
func (c *controller) chooseZone(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) (string, error) {
	nodes := client.Nodes.In(c.kube, "")
	if name := claim.Annotations[selectedNode]; name != "" {
		node, err := nodes.Get(ctx, name)
		if apierrors.IsNotFound(err) { // the scheduler picks again once the annotation is gone
			claim = claim.DeepCopy()
			delete(claim.Annotations, selectedNode)
			_, err = client.Claims.In(c.kube, claim.Namespace).Update(ctx, claim)
			return "", err
		} else if err != nil {
			return "", err
		}
		return node.Labels[corev1.LabelTopologyZone], nil
	}
	if mode := class.VolumeBindingMode; mode != nil && *mode == storagev1.VolumeBindingWaitForFirstConsumer {
		return "", nil
	}
	var zones []string
	for _, term := range class.AllowedTopologies {
		for _, e := range term.MatchLabelExpressions {
			if e.Key == corev1.LabelTopologyZone || e.Key == ebs.ZoneLabel {
				zones = append(zones, e.Values...)
			}
		}
	}
	if len(zones) == 0 {
		served, err := nodes.List(ctx, metav1.ListOptions{LabelSelector: ebs.ZoneLabel})
		if err != nil {
			return "", err
		}
		for _, node := range served {
			zones = append(zones, node.Labels[ebs.ZoneLabel])
		}
	}
	if zones = slices.Compact(slices.Sorted(slices.Values(zones))); len(zones) == 0 {
		return "", errors.New("no zone can be chosen, as no node runs the driver yet")
	}
	return zones[int(crc32.ChecksumIEEE([]byte(claim.UID)))%len(zones)], nil
}

func capacity(sizeGiB int64) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(sizeGiB*gibibyte, resource.BinarySI)}
}

func persistentVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, v volume, fsType string) *corev1.PersistentVolume {
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{v.Zone}}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: volumeName(claim), Annotations: map[string]string{provisionedBy: ebs.Driver}, Finalizers: []string{reclaimFinalizer}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: ebs.Driver, VolumeHandle: v.ID, FSType: fsType}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
			Capacity: capacity(v.Size), ClaimRef: new(referToClaim(claim)), AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
			StorageClassName: class.Name, MountOptions: class.MountOptions, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
		},
	}
}

func (c *controller) reclaiming() (all []work) {
	for _, pv := range c.volumes.All() {
		if pv.Annotations[provisionedBy] != ebs.Driver || pv.Status.Phase == corev1.VolumeBound || pv.Status.Phase == corev1.VolumePending {
			continue
		}
		erase := pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
		attached := slices.ContainsFunc(c.attachments.All(), func(a *storagev1.VolumeAttachment) bool { return attachedVolume(a) == pv.Name })
		if !attached && (erase && pv.DeletionTimestamp == nil || pv.DeletionTimestamp != nil && slices.Contains(pv.Finalizers, reclaimFinalizer)) {
			all = append(all, work{referTo("v1", "PersistentVolume", pv), "VolumeFailedDelete", func(ctx context.Context) (bool, error) { return true, c.reclaim(ctx, pv, erase) }})
		}
	}
	return all
}

// reclaim first reads the object again, since a policy changed to Retain a moment ago must save the data.
func (c *controller) reclaim(ctx context.Context, seen *corev1.PersistentVolume, erase bool) error {
	volumes := client.Volumes.In(c.kube, "")
	pv, err := volumes.Get(ctx, seen.Name)
	if err != nil || pv.ResourceVersion != seen.ResourceVersion {
		return err
	}
	if erase {
		// A volume that is gone has no tags, so AWS's policy would refuse a second DeleteVolume.
		if _, err = c.ec2.volume(ctx, volumeID(pv)); err == nil {
			err = c.ec2.call(ctx, "DeleteVolume", url.Values{"VolumeId": {volumeID(pv)}}, nil)
		}
		if err != nil && awsclient.Code(err) != volumeNotFound {
			return err
		}
	}
	pv.Finalizers = without(pv.Finalizers, reclaimFinalizer)
	if _, err := volumes.Update(ctx, pv); err != nil {
		return err
	}
	return volumes.Delete(ctx, pv.Name, pv.UID)
}
