package admission_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/admission"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	plainPod = `{metadata: {name: web}, spec: {serviceAccountName: app, fieldOfTheFuture: 1, containers: [{name: app}]}}`
	usual    = "AWS_STS_REGIONAL_ENDPOINTS=regional AWS_DEFAULT_REGION=us-east-1 AWS_REGION=us-east-1 "
	byToken  = "AWS_ROLE_ARN=the-role AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/eks.amazonaws.com/serviceaccount/token"
)

type rig struct {
	*nodetest.Server
	t                        *testing.T
	associated               bool
	storeFailure, apiFailure error
}

func start(t *testing.T) *rig {
	r := &rig{Server: nodetest.New(t), t: t}
	r.Serve(t, cluster.Hooks{})
	return r
}

func (r *rig) Observer(context.Context, string) (*client.Client, error) { return r.Kube, r.apiFailure }

func (r *rig) Associated(*store.Tx, string, string, string) (bool, error) {
	return r.associated, r.storeFailure
}

// annotate makes the service account "app" anew, from names without their prefix and values.
func (r *rig) annotate(pairs ...string) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
	for i := 0; i < len(pairs); i += 2 {
		metav1.SetMetaDataAnnotation(&account.ObjectMeta, "eks.amazonaws.com/"+pairs[i], pairs[i+1])
	}
	check.Must(client.ServiceAccounts.In(r.Kube, "kube-system").Create(r.t.Context(), account))
}

func (r *rig) post(body []byte) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	admission.New(r.DB, admission.Credentials{DB: r.DB, Associations: r, Clients: r}).
		Serve(w, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), fleet.Machine{Owner: r.Cluster.ID})
	return w
}

func (r *rig) review(manifest string) *admissionv1.AdmissionResponse {
	var review admissionv1.AdmissionReview
	check.OK(r.t, json.NewDecoder(r.post(check.Must(json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		UID: "1", Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: "kube-system",
		Object: runtime.RawExtension{Raw: check.Must(yaml.YAMLToJSON([]byte(manifest)))},
	}}))).Body).Decode(&review))
	return review.Response
}

// admit applies the patch as an API server does, and requires that a second call changes nothing.
func (r *rig) admit(manifest string) (pod corev1.Pod) {
	r.t.Helper()
	patched := check.Must(check.Must(jsonpatch.DecodePatch(r.review(manifest).Patch)).Apply(check.Must(yaml.YAMLToJSON([]byte(manifest)))))
	if again := r.review(string(patched)); !again.Allowed || again.Patch != nil {
		r.t.Fatalf("the second call gave %+v", again)
	}
	check.Equal(r.t, bytes.Contains(patched, []byte("fieldOfTheFuture")), strings.Contains(manifest, "fieldOfTheFuture"))
	check.OK(r.t, json.Unmarshal(patched, &pod))
	return pod
}

func variables(c corev1.Container) string {
	var all []string
	for _, v := range c.Env {
		all = append(all, v.Name+"="+v.Value)
	}
	return strings.Join(all, " ")
}

func token(pod corev1.Pod) *corev1.ServiceAccountTokenProjection {
	return pod.Spec.Volumes[0].Projected.Sources[0].ServiceAccountToken
}

func TestAnnotatedAccountGivesAWebIdentity(t *testing.T) {
	r := start(t)
	r.annotate("role-arn", "the-role")
	pod := r.admit(plainPod)
	check.Equal(t, variables(pod.Spec.Containers[0]), usual+byToken)
	mount := pod.Spec.Containers[0].VolumeMounts[0]
	check.Equal(t, fmt.Sprint(mount.Name, mount.ReadOnly, mount.MountPath), fmt.Sprint("aws-iam-token", true, "/var/run/secrets/eks.amazonaws.com/serviceaccount"))
	check.Equal(t, token(pod).Audience+" "+token(pod).Path, "sts.amazonaws.com token")
	check.Equal(t, *token(pod).ExpirationSeconds, 86400)
	check.Equal(t, len(pod.Labels), 0)
}

func TestPodIdentityWins(t *testing.T) {
	r := start(t)
	r.annotate("role-arn", "the-role", "audience", "other")
	r.associated = true
	pod := r.admit(plainPod)
	check.Equal(t, variables(pod.Spec.Containers[0]), usual+"AWS_CONTAINER_CREDENTIALS_FULL_URI=http://169.254.170.23/v1/credentials "+
		"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token")
	check.Equal(t, pod.Spec.Volumes[0].Name+" "+token(pod).Audience, "eks-pod-identity-token pods.eks.amazonaws.com")
	check.Equal(t, *token(pod).ExpirationSeconds >= 79200 && *token(pod).ExpirationSeconds <= 86400, true)
	check.Equal(t, pod.Labels["eks.amazonaws.com/pod-identity"], "enabled")
}

func TestContainersKeepTheirOwnSettings(t *testing.T) {
	r := start(t)
	r.annotate("role-arn", "the-role", "sts-regional-endpoints", "false")
	pod := r.admit(`
metadata: {annotations: {eks.amazonaws.com/skip-containers: "setup, proxy"}}
spec:
  serviceAccountName: app
  volumes: [{name: data}]
  initContainers: [{name: setup}, {name: migrate, env: [{name: AWS_REGION, value: eu-west-1}], volumeMounts: [{name: data, mountPath: /data}]}]
  containers: [{name: proxy}, {name: app, env: [{name: AWS_ROLE_ARN, value: own}]}]`)
	check.Equal(t, variables(pod.Spec.InitContainers[0])+variables(pod.Spec.Containers[0]), "")
	check.Equal(t, variables(pod.Spec.InitContainers[1]), "AWS_REGION=eu-west-1 "+byToken)
	check.Equal(t, variables(pod.Spec.Containers[1]), "AWS_ROLE_ARN=own AWS_DEFAULT_REGION=us-east-1 AWS_REGION=us-east-1")
	check.Equal(t, len(pod.Spec.InitContainers[1].VolumeMounts), 2)
	check.Equal(t, pod.Spec.Volumes[0].Name+" "+pod.Spec.Volumes[1].Name, "aws-iam-token data")
}

func TestAnnotationsShapeTheToken(t *testing.T) {
	r := start(t)
	r.annotate("role-arn", "the-role", "audience", "vault", "token-expiration", "7200")
	for asked, want := range map[string]int64{"3600": 3600, "5": 600, "soon": 7200} {
		pod := r.admit(`{metadata: {annotations: {eks.amazonaws.com/token-expiration: "` + asked + `"}}, spec: {serviceAccountName: app, containers: [{name: app}]}}`)
		check.Equal(t, *token(pod).ExpirationSeconds, want)
		check.Equal(t, token(pod).Audience, "vault")
	}
}

func TestOtherPodsAreUntouched(t *testing.T) {
	r := start(t)
	r.annotate("role-arn", "the-role")
	for _, manifest := range []string{
		`{spec: {serviceAccountName: missing, containers: [{name: app}]}}`,
		`{spec: {containers: [{name: app}]}}`,
		`{metadata: {labels: {eks.amazonaws.com/skip-pod-identity-webhook: ""}}, spec: {serviceAccountName: app, containers: [{name: app}]}}`,
	} {
		if response := r.review(manifest); !response.Allowed || response.Patch != nil {
			t.Errorf("%s got %+v", manifest, response)
		}
	}
}

func TestFailsClosed(t *testing.T) {
	r := start(t)
	for status, want := range map[cluster.Status]bool{cluster.Creating: true, cluster.Updating: true, cluster.Deleting: false, cluster.Failed: false} {
		r.SetStatus(t, status)
		check.Equal(t, r.review(plainPod).Allowed, want)
	}
	r.SetStatus(t, cluster.Active)
	for _, failure := range []*error{&r.storeFailure, &r.apiFailure} {
		*failure = errors.New("no answer")
		if response := r.review(plainPod); response.Allowed || !strings.Contains(response.Result.Message, "no answer") {
			t.Fatalf("got %+v", response)
		}
		*failure = nil
	}
	check.Equal(t, r.post([]byte(`{"request": {"kind": {"version": "v1", "kind": "Node"}}}`)).Code, http.StatusBadRequest)
	check.Equal(t, r.post(bytes.Repeat([]byte(" "), 5<<20)).Code, http.StatusRequestEntityTooLarge)
}
