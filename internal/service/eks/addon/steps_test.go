package addon

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// guardedConfigMap is an API server with one ConfigMap of an earlier epoch, and a webhook for updates that is down.
type guardedConfigMap struct{ deleted atomic.Bool }

func (g *guardedConfigMap) RoundTrip(r *http.Request) (*http.Response, error) {
	code, body := http.StatusOK, `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "managedFields": [{"manager": "eks"}]}}`
	switch {
	case !strings.HasSuffix(r.URL.Path, "/settings"):
		<-r.Context().Done() // a watch's request
		return nil, r.Context().Err()
	case g.deleted.Load():
		code, body = http.StatusNotFound, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 404, "reason": "NotFound"}`
	case r.Method == http.MethodPatch:
		code, body = http.StatusInternalServerError, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 500, "message": "failed calling webhook"}`
	case r.Method == http.MethodDelete:
		g.deleted.Store(true)
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestAWebhookThatBlocksTheStampDoesNotBlockRemoval(t *testing.T) {
	server := &guardedConfigMap{}
	kube, err := client.New(&rest.Config{Host: "https://kubernetes", Transport: server})
	check.OK(t, err)
	r := &reconciler{cluster: apply.New(kube, 2), watches: newWatches(kube, func(string) {})}
	t.Cleanup(r.watches.running.Wait)
	owned := inventory{{Version: "v1", Kind: "ConfigMap", Namespace: "kube-system", Name: "settings", Addon: "guard", Custody: managed}}

	// Objects that stay must be stamped, or a late write could land on them.
	p := pass{addon: addon{Name: "guard", Step: releasing}, inventory: owned}
	if err := r.attempt(t.Context(), &p); !apply.WebhookDown(err) || len(p.handovers) > 0 {
		t.Errorf("releasing gave %v and handed over %v", err, p.handovers)
	}
	p = pass{addon: addon{Name: "guard", Step: removing}, inventory: owned}
	if err := r.attempt(t.Context(), &p); err != nil || p.waiting || !server.deleted.Load() {
		t.Errorf("removing gave %v; waiting is %t, deleted %t", err, p.waiting, server.deleted.Load())
	}
}
