package controller

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/ebs"
)

const (
	detachFinalizer = "external-attacher/ebs-csi-aws-com"
	// These keep on an attachment what its detaching needs, as the node and the volume may be gone by then.
	instanceNote = "csi.alpha.kubernetes.io/node-id"
	volumeNote   = ebs.Driver + "/volume-id"
)

func attachedVolume(a *storagev1.VolumeAttachment) string {
	return *cmp.Or(a.Spec.Source.PersistentVolumeName, new(""))
}

// volumeID also reads the in-tree form, aws://ZONE/ID. It is "" for another driver's volume.
func volumeID(pv *corev1.PersistentVolume) string { return handleOf(&pv.Spec) }

func handleOf(spec *corev1.PersistentVolumeSpec) string {
	switch {
	case spec.CSI != nil && spec.CSI.Driver == ebs.Driver:
		return spec.CSI.VolumeHandle
	case spec.AWSElasticBlockStore != nil:
		return path.Base(spec.AWSElasticBlockStore.VolumeID)
	}
	return ""
}

func (c *controller) attaching() (all []work) {
	for _, a := range c.attachments.All() {
		subject := referTo("storage.k8s.io/v1", "VolumeAttachment", a)
		switch {
		case a.Spec.Attacher != ebs.Driver:
		case a.DeletionTimestamp == nil && !a.Status.Attached:
			all = append(all, work{subject, "FailedAttachVolume", func(ctx context.Context) (bool, error) { return c.attach(ctx, a.DeepCopy()) }})
		case a.DeletionTimestamp != nil && slices.Contains(a.Finalizers, detachFinalizer):
			all = append(all, work{subject, "FailedDetachVolume", func(ctx context.Context) (bool, error) { return c.detach(ctx, a.DeepCopy()) }})
		}
	}
	return all
}

// attach reports a failure in the attachment's status, from where Kubernetes passes it on to the pod's events.
func (c *controller) attach(ctx context.Context, a *storagev1.VolumeAttachment) (done bool, err error) {
	if !slices.Contains(a.Finalizers, detachFinalizer) {
		if a, err = c.claimAttachment(ctx, a); err != nil {
			return false, err
		}
	}
	device, problem := c.attachVolume(ctx, a.Annotations[volumeNote], a.Annotations[instanceNote])
	switch {
	case problem != nil:
		a.Status.AttachError = &storagev1.VolumeError{Time: metav1.Now(), Message: fmt.Sprintf("%.1000s", problem)}
	case device == "":
		return false, nil
	default:
		a.Status = storagev1.VolumeAttachmentStatus{Attached: true, AttachmentMetadata: map[string]string{ebs.DevicePath: device}}
	}
	_, err = client.VolumeAttachments.In(c.kube, "").Update(ctx, a, "status")
	return true, cmp.Or(problem, err)
}

func (c *controller) claimAttachment(ctx context.Context, a *storagev1.VolumeAttachment) (*storagev1.VolumeAttachment, error) {
	spec := a.Spec.Source.InlineVolumeSpec
	if spec == nil {
		pv, err := client.Volumes.In(c.kube, "").Get(ctx, attachedVolume(a))
		if err != nil {
			return nil, err
		}
		spec = &pv.Spec
	}
	node, err := client.Nodes.In(c.kube, "").Get(ctx, a.Spec.NodeName)
	if err != nil {
		return nil, err
	}
	a.Finalizers = append(a.Finalizers, detachFinalizer)
	metav1.SetMetaDataAnnotation(&a.ObjectMeta, instanceNote, ebs.InstanceOf(node))
	metav1.SetMetaDataAnnotation(&a.ObjectMeta, volumeNote, handleOf(spec))
	return client.VolumeAttachments.In(c.kube, "").Update(ctx, a)
}

// attachVolume returns the device once the instance has it.
func (c *controller) attachVolume(ctx context.Context, id, instance string) (device string, err error) {
	v, err := c.ec2.volume(ctx, id)
	switch {
	case err != nil:
		return "", err
	case v.State == "error" && v.Instance != "": // otherwise AttachVolume's refusal says why
		return "", fmt.Errorf("volume %s is in the state error; the server's log says why", id)
	case v.Instance == instance && v.Attached == "attached":
		return v.Device, nil
	case v.Instance == instance:
		return "", nil
	}
	taken, err := c.ec2.devicesOf(ctx, instance)
	if err != nil {
		return "", err
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		if free := "/dev/xvda" + string(letter); !slices.Contains(taken, free) {
			return "", c.ec2.call(ctx, "AttachVolume", url.Values{"VolumeId": {id}, "InstanceId": {instance}, "Device": {free}}, nil)
		}
	}
	return "", fmt.Errorf("instance %s has no device name left for volume %s", instance, id)
}

func (c *controller) detach(ctx context.Context, a *storagev1.VolumeAttachment) (done bool, err error) {
	id, instance := a.Annotations[volumeNote], a.Annotations[instanceNote]
	switch v, err := c.ec2.volume(ctx, id); {
	case err != nil && awsclient.Code(err) != volumeNotFound:
		return false, err
	case v.Instance == instance && v.Attached == "detaching":
		return false, nil
	case v.Instance == instance:
		return false, c.ec2.call(ctx, "DetachVolume", url.Values{"VolumeId": {id}, "InstanceId": {instance}}, nil)
	}
	a.Finalizers = without(a.Finalizers, detachFinalizer)
	_, err = client.VolumeAttachments.In(c.kube, "").Update(ctx, a)
	return true, err
}
