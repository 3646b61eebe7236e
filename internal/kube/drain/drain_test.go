package drain

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func pod(name string, change func(*corev1.Pod)) corev1.Pod {
	p := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: name, UID: types.UID("uid-" + name)}}
	if change != nil {
		change(&p)
	}
	return p
}

// evictFrom runs Evict against pods whose evictions get the given statuses, or else succeed.
func evictFrom(t *testing.T, statuses map[string]int, pods ...corev1.Pod) (asked []string, left int, err error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet && r.URL.Query().Get("fieldSelector") == "spec.nodeName=node-1" {
			_ = json.NewEncoder(w).Encode(corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: pods})
			return
		}
		var e policyv1.Eviction
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil || r.URL.Path != "/api/v1/namespaces/web/pods/"+e.Name+"/eviction" {
			t.Errorf("unexpected %s %s: %v", r.Method, r.URL, err)
			return
		}
		asked = append(asked, string(*e.DeleteOptions.Preconditions.UID))
		status := metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess}
		if code := statuses[e.Name]; code != 0 {
			status.Status, status.Code = metav1.StatusFailure, int32(code)
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(code)
		}
		_ = json.NewEncoder(w).Encode(status)
	}))
	defer server.Close()
	kube, err := client.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	left, err = Evict(t.Context(), kube, "node-1")
	return asked, left, err
}

var (
	critical    = pod("dns", func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" })
	terminating = pod("leaving", func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) })
)

func TestEvictsOrdinaryPodsByUIDAndSkipsThoseThatStay(t *testing.T) {
	asked, left, err := evictFrom(t, nil, pod("app", nil), critical, terminating,
		pod("done", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }),
		pod("mirror", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"} }),
		pod("daemon", func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		}))
	if err != nil || left != 3 || !slices.Equal(asked, []string{"uid-app"}) {
		t.Errorf("asked %q with %d left, %v", asked, left, err)
	}
}

func TestEvictsCriticalPodsLast(t *testing.T) {
	if asked, _, err := evictFrom(t, nil, critical, terminating); err != nil || !slices.Equal(asked, []string{"uid-dns"}) {
		t.Errorf("asked %q, %v", asked, err)
	}
}

func TestOnlyAnUnexpectedAnswerIsAnError(t *testing.T) {
	statuses := map[string]int{"budget": http.StatusTooManyRequests, "gone": http.StatusNotFound, "replaced": http.StatusConflict, "broken": http.StatusForbidden}
	asked, _, err := evictFrom(t, statuses, pod("broken", nil), pod("budget", nil), pod("gone", nil), pod("replaced", nil))
	if len(asked) != 4 || err == nil || !strings.HasPrefix(err.Error(), "evicting web/broken") || strings.Contains(err.Error(), "\n") {
		t.Errorf("asked %q, %v", asked, err)
	}
}
