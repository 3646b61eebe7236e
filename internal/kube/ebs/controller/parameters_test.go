package controller

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestOrders(t *testing.T) {
	claim := &corev1.PersistentVolumeClaim{}
	claim.Name, claim.Spec.Resources.Requests = "data", corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("4100Mi")}
	o, err := newOrder("demo", claim, map[string]string{"Type": "io2", "iopsPerGB": "30", "fsType": "XFS", "tagSpecification_1": "for={{ .PVCName }}&x=1"})
	if err != nil || o.fsType != "xfs" {
		t.Fatalf("got %q, %v", o.fsType, err)
	}
	for _, want := range []string{"Size=5", "Iops=150", "VolumeType=io2", "Value=data%26x%3D1"} {
		if !strings.Contains(o.request.Encode(), want) {
			t.Errorf("%s lacks %s", o.request.Encode(), want)
		}
	}
	for name, value := range map[string]string{"blockExpress": "true", "iopsPerGB": "many", "tagSpecification_1": "a={{ .PVCName | toUpper }}"} {
		if _, err := newOrder("demo", claim, map[string]string{name: value}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	raw := claim.DeepCopy()
	raw.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
	if _, err := newOrder("demo", raw, nil); err == nil || !strings.Contains(err.Error(), "volumeMode: Block") {
		t.Errorf("got %v", err)
	}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	if _, err := newOrder("demo", claim, nil); err == nil || !strings.Contains(err.Error(), "ReadWriteMany") {
		t.Errorf("got %v", err)
	}
}
