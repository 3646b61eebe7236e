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
	"k8s.io/apimachinery/pkg/api/equality"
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

// evictFrom takes a step against pods whose evictions get the given statuses, or else succeed.
func evictFrom(t *testing.T, force bool, statuses map[string]int, pods ...corev1.Pod) (asked []string, left int, err error) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Method == http.MethodGet && r.URL.Query().Get("fieldSelector") == "spec.nodeName=node-1" {
			_ = json.NewEncoder(w).Encode(corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, Items: pods})
			return
		}
		if r.Method == http.MethodDelete {
			var options metav1.DeleteOptions
			_ = json.NewDecoder(r.Body).Decode(&options)
			asked = append(asked, "delete "+string(*options.Preconditions.UID))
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
	found, err := Step(t.Context(), kube, "node-1", force)
	return asked, found.Count(), err
}

var (
	critical    = pod("dns", func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" })
	terminating = pod("leaving", func(p *corev1.Pod) { p.DeletionTimestamp = new(metav1.Now()) })
)

func TestEvictsOrdinaryPodsByUIDAndSkipsThoseThatStay(t *testing.T) {
	asked, left, err := evictFrom(t, false, nil, pod("app", nil), critical, terminating,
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
	if asked, _, err := evictFrom(t, false, nil, critical, terminating); err != nil || !slices.Equal(asked, []string{"uid-dns"}) {
		t.Errorf("asked %q, %v", asked, err)
	}
}

func TestOnlyAnUnexpectedAnswerIsAnError(t *testing.T) {
	statuses := map[string]int{"budget": http.StatusTooManyRequests, "gone": http.StatusNotFound, "replaced": http.StatusConflict, "broken": http.StatusForbidden}
	asked, _, err := evictFrom(t, false, statuses, pod("broken", nil), pod("budget", nil), pod("gone", nil), pod("replaced", nil))
	if len(asked) != 4 || err == nil || !strings.HasPrefix(err.Error(), "evicting web/broken") || strings.Contains(err.Error(), "\n") {
		t.Errorf("asked %q, %v", asked, err)
	}
}

func TestForceDeletesOnlyWhatABudgetHolds(t *testing.T) {
	statuses := map[string]int{"budget": http.StatusTooManyRequests, "two-budgets": http.StatusInternalServerError}
	asked, _, err := evictFrom(t, true, statuses, pod("budget", nil), pod("free", nil), pod("two-budgets", nil))
	if want := []string{"uid-budget", "delete uid-budget", "uid-free", "uid-two-budgets", "delete uid-two-budgets"}; err != nil || !slices.Equal(asked, want) {
		t.Errorf("asked %q, %v", asked, err)
	}
}

func TestReopeningUndoesOnlyWhatClosingDid(t *testing.T) {
	for _, before := range []*corev1.Node{
		{},
		{Spec: corev1.NodeSpec{Unschedulable: true}},
		{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelNodeExcludeBalancers: "mine"}}},
	} {
		shut := closed(closed(before))
		if _, excluded := shut.Labels[corev1.LabelNodeExcludeBalancers]; !excluded || !shut.Spec.Unschedulable {
			t.Errorf("closed, the node is %+v", shut)
		}
		if after := reopened(shut); !equality.Semantic.DeepEqual(before, after) {
			t.Errorf("%+v became %+v", before, after)
		}
	}
}
