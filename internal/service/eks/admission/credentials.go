package admission

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/worker/podagent"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	roleAnnotation       = "eks.amazonaws.com/role-arn"
	audienceAnnotation   = "eks.amazonaws.com/audience"
	regionalAnnotation   = "eks.amazonaws.com/sts-regional-endpoints"
	expirationAnnotation = "eks.amazonaws.com/token-expiration"
	skipAnnotation       = "eks.amazonaws.com/skip-containers"

	skipLabel        = "eks.amazonaws.com/skip-pod-identity-webhook"
	podIdentityLabel = "eks.amazonaws.com/pod-identity"
)

// The lifetimes of a token, in seconds.
const (
	shortestLifetime = 600
	usualLifetime    = 86400
	// lifetimeSpread keeps the tokens of pods that start together from being renewed together.
	lifetimeSpread = 7200
)

// Associations knows which service accounts use Pod Identity.
type Associations interface {
	Associated(tx *store.Tx, clusterID, namespace, serviceAccount string) (bool, error)
}

// Clients reaches clusters.
type Clients interface {
	// Observer returns a client that may read service accounts.
	Observer(ctx context.Context, clusterID string) (*client.Client, error)
}

// Credentials is the Mutator that gives pods the variables and volumes of IRSA and Pod Identity.
type Credentials struct {
	DB           *store.DB
	Associations Associations
	Clients      Clients
}

// Mutate reads the association and the service account themselves, not copies,
// so a pod gets the role that it was given a moment before.
func (m Credentials) Mutate(ctx context.Context, cl cluster.Cluster, pod *Pod) error {
	name := pod.Spec.ServiceAccountName
	if _, skip := pod.Labels[skipLabel]; skip || name == "" { // a static pod's mirror has no service account
		return nil
	}
	associated, err := store.Recalled(ctx, m.DB, func(tx *store.Tx) (bool, error) { return m.Associations.Associated(tx, cl.ID, pod.Namespace, name) })
	if err != nil {
		return fmt.Errorf("looking up the Pod Identity association of %s/%s: %w", pod.Namespace, name, err)
	}
	annotations, err := m.annotations(ctx, cl.ID, pod.Namespace, name)
	if err != nil {
		return fmt.Errorf("reading the service account %s/%s: %w", pod.Namespace, name, err)
	}
	switch {
	case associated:
		podIdentity().inject(pod, annotations, cl.Scope.Region)
		pod.SetLabel(podIdentityLabel, "enabled")
	case annotations[roleAnnotation] != "":
		webIdentity(annotations).inject(pod, annotations, cl.Scope.Region)
	}
	return nil
}

func (m Credentials) annotations(ctx context.Context, clusterID, namespace, name string) (map[string]string, error) {
	kube, err := m.Clients.Observer(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	account, err := client.ServiceAccounts.In(kube, namespace).Get(ctx, name)
	if apierrors.IsNotFound(err) {
		return nil, nil // the API server's own admission judges that
	}
	if err != nil {
		return nil, err
	}
	return account.Annotations, nil
}

// method is a way for a pod to get its role.
type method struct {
	volume, directory, file string
	audience                string
	lifetime                int64
	source                  corev1.EnvVar // says which role, or whom to ask
	fileVariable            string
}

func webIdentity(account map[string]string) method {
	return method{
		volume: "aws-iam-token", directory: "/var/run/secrets/eks.amazonaws.com/serviceaccount", file: "token",
		audience: cmp.Or(account[audienceAnnotation], "sts.amazonaws.com"), lifetime: usualLifetime,
		source: variable("AWS_ROLE_ARN", account[roleAnnotation]), fileVariable: "AWS_WEB_IDENTITY_TOKEN_FILE",
	}
}

func podIdentity() method {
	return method{
		volume: "eks-pod-identity-token", directory: "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount", file: "eks-pod-identity-token",
		audience: podidentity.Audience, lifetime: usualLifetime - rand.Int64N(lifetimeSpread+1),
		source: variable("AWS_CONTAINER_CREDENTIALS_FULL_URI", podagent.URL), fileVariable: "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
	}
}

func (m method) inject(pod *Pod, account map[string]string, region string) {
	skipped := strings.FieldsFunc(pod.Annotations[skipAnnotation], func(r rune) bool { return strings.ContainsRune(`, "`, r) })
	for _, c := range pod.Containers() {
		if slices.Contains(skipped, c.Name) {
			continue
		}
		if regional, err := strconv.ParseBool(account[regionalAnnotation]); regional || err != nil {
			c.AddVariables(variable("AWS_STS_REGIONAL_ENDPOINTS", "regional"))
		}
		c.AddVariables(variable("AWS_DEFAULT_REGION", region), variable("AWS_REGION", region))
		c.AddVariables(m.source, variable(m.fileVariable, m.directory+"/"+m.file))
		c.AddMount(corev1.VolumeMount{Name: m.volume, MountPath: m.directory, ReadOnly: true})
	}
	lifetime := expiration(pod.Annotations, expiration(account, m.lifetime))
	token := &corev1.ServiceAccountTokenProjection{Audience: m.audience, ExpirationSeconds: &lifetime, Path: m.file}
	pod.PrependVolume(corev1.Volume{Name: m.volume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
}

// expiration is the lifetime that the annotations ask for. One that is no number is ignored.
func expiration(annotations map[string]string, otherwise int64) int64 {
	seconds, err := strconv.ParseInt(annotations[expirationAnnotation], 10, 64)
	if err != nil {
		return otherwise
	}
	return max(seconds, shortestLifetime)
}

func variable(name, value string) corev1.EnvVar { return corev1.EnvVar{Name: name, Value: value} }
