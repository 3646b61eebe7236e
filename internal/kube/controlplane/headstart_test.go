package controlplane

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestDefaultRolesKeepNothingOfTheirCluster(t *testing.T) {
	var read unstructured.UnstructuredList
	err := read.UnmarshalJSON([]byte(`{"apiVersion": "v1", "kind": "ClusterRoleList", "items": [
		{"metadata": {"name": "plain", "uid": "1", "resourceVersion": "2", "creationTimestamp": "2026-01-01T00:00:00Z", "managedFields": []}, "rules": []},
		{"metadata": {"name": "edit"}, "aggregationRule": {}, "rules": [{"verbs": ["get"]}]},
		{"metadata": {"name": "system:public-info-viewer"}}]}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `[{"apiVersion":"v1","kind":"ClusterRole","metadata":{"name":"plain"},"rules":[]},` +
		`{"aggregationRule":{},"apiVersion":"v1","kind":"ClusterRole","metadata":{"name":"edit"}}]`
	if got, err := json.Marshal(asNew(read.Items)); err != nil || string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}
