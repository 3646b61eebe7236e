package access

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/idtoken/idtokentest"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const rootARN = "arn:aws:iam::" + iamtest.Account + ":root"

var (
	demo        = new("demo")
	clusterRows = store.NewTable[cluster.Cluster]("eks_clusters", "id")
	listPods    = authorizationv1.ResourceAttributes{Verb: "list", Resource: "pods", Namespace: "team-a"}
)

// rig is the service with real IAM, and the cluster "demo", made by the account's root.
type rig struct {
	*iamtest.Server
	t         testing.TB
	service   *Service
	eks       *ekssdk.Client
	cluster   cluster.Cluster
	kube      *fakeCluster
	issuer    *idtokentest.Issuer
	instances instances
}

func newRig(t testing.TB, mode cluster.AuthenticationMode) *rig {
	r := &rig{t: t, kube: startFakeCluster(t), issuer: idtokentest.Start(t), instances: instances{}}
	r.Server = iamtest.New(t, reconcile.Schema, eksapi.Schema, cluster.Schema, Schema)
	r.service = New(Config{
		DB: r.DB, Clock: r.Clock, Log: r.Log, Journal: r.Journal, IAM: r.IAM, Instances: r.instances, Clients: r.kube,
		OwnHost: func(string) bool { return false }, Transport: r.issuer.Client().Transport, Offline: true,
	})
	r.Serve(t, eks.API(r.service))
	r.eks = ekssdk.NewFromConfig(r.Root(t))
	r.cluster = r.addCluster(*demo, mode)
	return r
}

func (r *rig) addCluster(name string, mode cluster.AuthenticationMode) cluster.Cluster {
	cl := cluster.Cluster{
		ID: api.RandomHex(32), Scope: api.NewScope(iamtest.Account, testenv.Region), Name: name,
		Status: cluster.Active, AuthenticationMode: mode, Issuer: "https://issuer.invalid/" + name,
	}
	r.asRoot(func(c *api.Call) error {
		check.OK(r.t, clusterRows.Insert(c.Tx, cl))
		check.OK(r.t, c.Tx.Exec("INSERT INTO eks_cluster_secrets VALUES ($1, $2, $2, $2, $2, $2, $2)", cl.ID, []byte(cl.ID)))
		return r.service.Hooks().Created(c, cl, true)
	})
	return cl
}

func (r *rig) asRoot(command func(*api.Call) error) {
	r.t.Helper()
	root := api.Principal{Kind: api.Root, Account: iamtest.Account, ARN: rootARN, EntityARN: rootARN, EntityID: iamtest.Account}
	storetest.Write(r.t, r.DB, func(tx *store.Tx) error { return command(api.NewCall(tx, r.IAM, root, testenv.Region, r.Clock.Now())) })
}

func (r *rig) setMode(mode cluster.AuthenticationMode) {
	r.cluster.AuthenticationMode = mode
	r.asRoot(func(c *api.Call) error { return clusterRows.Update(c.Tx, r.cluster) })
}

func (r *rig) setStatus(status cluster.Status) {
	r.cluster.Status = status
	r.asRoot(func(c *api.Call) error { return clusterRows.Update(c.Tx, r.cluster) })
}

// done is for a call that must succeed, as in r.done(client.Call(...)).
func (r *rig) done(_ any, err error) {
	r.t.Helper()
	check.OK(r.t, err)
}

func userARN(name string) string { return "arn:aws:iam::" + iamtest.Account + ":user/" + name }

func (r *rig) role(name string) string {
	return r.Role(r.t, name, iamtest.Trusting("AWS", iamtest.Account))
}

// assume configures a client with a new session of the role.
func (r *rig) assume(roleARN, session string) aws.Config {
	r.t.Helper()
	caller := sts.NewFromConfig(r.User(r.t, "assumer-"+api.RandomHex(8), iamtest.Allowing("sts:AssumeRole")))
	keys, err := stscreds.NewAssumeRoleProvider(caller, roleARN, func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = session }).Retrieve(r.t.Context())
	check.OK(r.t, err)
	return r.Config(keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken)
}

func (r *rig) admit(principalARN string, groups ...string) *types.AccessEntry {
	r.t.Helper()
	out, err := r.eks.CreateAccessEntry(r.t.Context(), &ekssdk.CreateAccessEntryInput{ClusterName: demo, PrincipalArn: &principalARN, KubernetesGroups: groups})
	check.OK(r.t, err)
	return out.AccessEntry
}

func grantInput(principalARN string, policy accesspolicy.Name, namespaces ...string) *ekssdk.AssociateAccessPolicyInput {
	scope := &types.AccessScope{Type: types.AccessScopeTypeCluster, Namespaces: namespaces}
	if len(namespaces) > 0 {
		scope.Type = types.AccessScopeTypeNamespace
	}
	return &ekssdk.AssociateAccessPolicyInput{ClusterName: demo, PrincipalArn: &principalARN, PolicyArn: new(policy.ARN()), AccessScope: scope}
}

func (r *rig) grant(principalARN string, policy accesspolicy.Name, namespaces ...string) {
	r.t.Helper()
	r.done(r.eks.AssociateAccessPolicy(r.t.Context(), grantInput(principalARN, policy, namespaces...)))
}

func (r *rig) tokenFor(config aws.Config, clusterName string) string {
	r.t.Helper()
	keys, err := config.Credentials.Retrieve(r.t.Context())
	check.OK(r.t, err)
	token, err := ekstoken.Make(r.t.Context(), keys, testenv.Region, "https://sts.amazonaws.com", clusterName, time.Now())
	check.OK(r.t, err)
	return token
}

func (r *rig) token(config aws.Config) string { return r.tokenFor(config, *demo) }

// post sends a review as a member of the cluster, and decodes the answer over it.
func (r *rig) post(serve func(http.ResponseWriter, *http.Request, fleet.Machine), review any) {
	r.t.Helper()
	body, err := json.Marshal(review)
	check.OK(r.t, err)
	w := httptest.NewRecorder()
	serve(w, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)), fleet.Machine{Kind: fleet.Member, Owner: r.cluster.ID})
	if w.Code != http.StatusOK {
		r.t.Fatalf("status %d: %s", w.Code, w.Body)
	}
	check.OK(r.t, json.Unmarshal(w.Body.Bytes(), review))
}

func (r *rig) authenticate(token string) authenticationv1.TokenReviewStatus {
	r.t.Helper()
	review := authenticationv1.TokenReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "TokenReview"}}
	review.Spec.Token = token
	r.post(r.service.ServeTokenReview, &review)
	return review.Status
}

// login returns the user that an API server would cache for the token.
func (r *rig) login(token string) authenticationv1.UserInfo {
	r.t.Helper()
	status := r.authenticate(token)
	if !status.Authenticated {
		r.t.Fatalf("the token was refused: %s", r.why())
	}
	return status.User
}

// turnedAway requires a token to be refused, with these words in the explanation.
func (r *rig) turnedAway(token string, words ...string) {
	r.t.Helper()
	if status := r.authenticate(token); status.Authenticated {
		r.t.Fatalf("the token was accepted as %s", status.User.Username)
	}
	if explanation := r.why(words...); len(token) > 20 && strings.Contains(explanation, token[20:]) {
		r.t.Errorf("the explanation holds the token: %s", explanation)
	}
}

func (r *rig) review(user authenticationv1.UserInfo, request authorizationv1.ResourceAttributes) verdict {
	r.t.Helper()
	question := authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SubjectAccessReview"},
		Spec: review{
			User: user.Username, Groups: append(slices.Clone(user.Groups), authenticatedGroup),
			ResourceAttributes: &request, Extra: map[string]authorizationv1.ExtraValue{},
		},
	}
	for key, value := range user.Extra {
		question.Spec.Extra[key] = authorizationv1.ExtraValue(value)
	}
	r.post(r.service.ServeAccessReview, &question)
	return question.Status
}

type outcome struct{ allowed, denied bool }

var allowed, denied, undecided = outcome{allowed: true}, outcome{denied: true}, outcome{}

func (r *rig) expect(want outcome, user authenticationv1.UserInfo, request authorizationv1.ResourceAttributes) {
	r.t.Helper()
	if got := r.review(user, request); (outcome{got.Allowed, got.Denied}) != want {
		r.t.Fatalf("%s, to %s %s in %q: got %+v, want %+v", user.Username, request.Verb, request.Resource, request.Namespace, got, want)
	}
}

// why returns the latest explanation, which must have each of the words.
func (r *rig) why(words ...string) string {
	r.t.Helper()
	check.OK(r.t, r.service.SettleDenials(r.t.Context()))
	record, err := r.Journal.LatestDenial(r.t.Context())
	for _, word := range words {
		if !strings.Contains(record.Explanation, word) {
			r.t.Fatalf("the explanation does not say %q (%v):\n%s", word, err, record.Explanation)
		}
	}
	return record.Explanation
}

type instances map[string]ec2.Instance

func (all instances) Instance(_ *store.Tx, id string) (ec2.Instance, error) {
	if i, ok := all[id]; ok {
		return i, nil
	}
	return ec2.Instance{}, store.ErrNotFound
}

// fakeCluster holds aws-auth, and has an RBAC that allows everything to the group "bound" and nothing to others.
type fakeCluster struct {
	client  *client.Client
	mu      sync.Mutex
	awsAuth map[string]string // nil while there is no ConfigMap
}

func startFakeCluster(t testing.TB) *fakeCluster {
	f := &fakeCluster{}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	var err error
	f.client, err = client.New(&rest.Config{Host: server.URL})
	check.OK(t, err)
	return f
}

func (f *fakeCluster) Observer(context.Context, string) (*client.Client, error) { return f.client, nil }

func (f *fakeCluster) setAWSAuth(data map[string]string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.awsAuth = data
}

func (f *fakeCluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if strings.HasSuffix(r.URL.Path, "/subjectaccessreviews") {
		var question authorizationv1.SubjectAccessReview
		_ = json.NewDecoder(r.Body).Decode(&question)
		question.Status.Allowed = slices.Contains(question.Spec.Groups, "bound")
		_ = json.NewEncoder(w).Encode(question)
		return
	}
	object := corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Name: "aws-auth"}}
	if r.Method != http.MethodGet {
		_ = json.NewDecoder(r.Body).Decode(&object)
		f.awsAuth = object.Data
	}
	if object.Data = f.awsAuth; object.Data == nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	_ = json.NewEncoder(w).Encode(object)
}
