package podidentity_test

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/eksauth"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/issuer"
	"github.com/slipway-k8s/slipway/internal/service/eks/node/nodetest"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const namespace = "kube-system" // the only one that the stand-in API server has

var (
	refused   = gatewaytest.Refused
	trustPods = iamtest.Trusting("Service", podidentity.Audience)
)

type rig struct {
	*nodetest.Server
	t    *testing.T
	eks  *sdk.Client
	role string
}

func start(t *testing.T) *rig {
	r := &rig{Server: nodetest.New(t, podidentity.Schema), t: t}
	service := podidentity.New(podidentity.Config{DB: r.DB, IAM: r.IAM, Sessions: r.STS, Instances: r.EC2, Clients: r})
	r.Others = []api.Service{service.AuthAPI()}
	r.Serve(t, cluster.Hooks{}, service)
	r.eks, r.role = sdk.NewFromConfig(r.Root(t)), r.Role(t, "app", trustPods, "arn:aws:iam::aws:policy/AdministratorAccess")
	return r
}

func (r *rig) Observer(context.Context, string) (*client.Client, error) { return r.Kube, nil }

type createEdit = func(*sdk.CreatePodIdentityAssociationInput)

func (r *rig) associate(account string, edits ...createEdit) (*types.PodIdentityAssociation, error) {
	in := &sdk.CreatePodIdentityAssociationInput{ClusterName: new("demo"), Namespace: new(namespace), ServiceAccount: &account, RoleArn: &r.role}
	for _, edit := range edits {
		edit(in)
	}
	out, err := r.eks.CreatePodIdentityAssociation(r.t.Context(), in)
	if err != nil {
		return nil, err
	}
	return out.Association, nil
}

func (r *rig) update(id *string, in sdk.UpdatePodIdentityAssociationInput) (*types.PodIdentityAssociation, error) {
	in.ClusterName, in.AssociationId = new("demo"), id
	out, err := r.eks.UpdatePodIdentityAssociation(r.t.Context(), &in)
	if err != nil {
		return nil, err
	}
	return out.Association, nil
}

// explains requires that `slipway why` would say each of these words about a refusal.
func (r *rig) explains(err error, words ...string) {
	r.t.Helper()
	response, ok := errors.AsType[*awsmiddleware.ResponseError](err)
	if !ok {
		r.t.Fatalf("got %v, want a refusal", err)
	}
	explanation := check.Must(r.Journal.Find(r.t.Context(), response.RequestID)).Explanation
	for _, word := range words {
		if !strings.Contains(explanation, word) {
			r.t.Fatalf("the explanation %q does not say %q", explanation, word)
		}
	}
}

// pod is a pod "web" of the service account "app", and what its node needs to exchange its token.
type pod struct {
	*rig
	key          *rsa.PrivateKey
	node         aws.Config
	instance     string
	pod, account metav1.ObjectMeta
}

func (p *pod) create(nodeName string) {
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	p.account = check.Must(client.ServiceAccounts.In(p.Kube, namespace).Create(p.t.Context(), &corev1.ServiceAccount{ObjectMeta: meta("app")})).ObjectMeta
	p.pod = check.Must(client.Pods.In(p.Kube, namespace).Create(p.t.Context(), &corev1.Pod{ObjectMeta: meta("web"), Spec: corev1.PodSpec{NodeName: nodeName}})).ObjectMeta
}

func (p *pod) publishKey() {
	storetest.Write(p.t, p.DB, func(tx *store.Tx) error {
		return tx.Exec("INSERT INTO eks_signing_keys VALUES ($1, 1, $2, $2, 1, 0)", p.Cluster.ID, check.Must(x509.MarshalPKIXPublicKey(p.key.Public())))
	})
}

// token is what the API server would sign, with some claims replaced.
func (p *pod) token(replaced map[string]any) string {
	keys := storetest.Load(p.t, p.DB, func(tx *store.Tx) (jose.JSONWebKeySet, error) { return issuer.KeysOf(tx, p.Cluster.ID) })
	signer := check.Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: jose.JSONWebKey{Key: p.key, KeyID: keys.Keys[0].KeyID}}, nil))
	return check.Must(jwt.Signed(signer).Claims(map[string]any{
		"iss": p.Cluster.Issuer, "aud": []string{podidentity.Audience}, "exp": time.Now().Add(time.Hour).Unix(),
		"kubernetes.io": map[string]any{"namespace": namespace, "pod": p.pod, "serviceaccount": p.account},
	}).Claims(replaced).Serialize())
}

func (p *pod) exchangeAs(caller aws.Config, token string) (*eksauth.AssumeRoleForPodIdentityOutput, error) {
	return eksauth.NewFromConfig(caller).AssumeRoleForPodIdentity(p.t.Context(), &eksauth.AssumeRoleForPodIdentityInput{ClusterName: new("demo"), Token: &token})
}

func (p *pod) exchange() (*eksauth.AssumeRoleForPodIdentityOutput, error) {
	return p.exchangeAs(p.node, p.token(nil))
}

// session configures a client with what an exchange issues.
func (p *pod) session() aws.Config {
	c := check.Must(p.exchange()).Credentials
	return p.Config(*c.AccessKeyId, *c.SecretAccessKey, *c.SessionToken)
}
