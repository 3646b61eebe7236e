package access

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	ekssdk "github.com/aws/aws-sdk-go-v2/service/eks"
	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/slipway-k8s/slipway/internal/aws/gateway/gatewaytest"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/accesspolicy"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/iam/iamtest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestASessionIsItsRolesUser(t *testing.T) {
	r := newRig(t, cluster.API)
	role := r.role("dev")
	r.admit(role, "developers")
	token := r.token(r.assume(role, "a@example.com"))
	user := r.login(token)
	wantList(t, append(user.Groups, user.Username), "developers", "arn:aws:sts::111122223333:assumed-role/dev/a-example.com")
	wantList(t, []string{user.Extra["canonicalArn"][0], user.Extra["sessionName"][0], user.UID},
		role, "a@example.com", "aws-iam-authenticator:111122223333:"+user.Extra["principalId"][0])

	r.done(r.eks.UpdateAccessEntry(t.Context(), &ekssdk.UpdateAccessEntryInput{ClusterName: demo, PrincipalArn: &role, Username: new("dev:{{SessionNameRaw}}")}))
	wantList(t, []string{r.login(token).Username}, "dev:a@example.com")

	check.OK(t, r.Clock.Advance(t.Context(), 2*time.Hour))
	r.turnedAway(token, "expired at")
	r.expect(denied, user, listPods)
}

func TestTokensThatAreTurnedAway(t *testing.T) {
	r := newRig(t, cluster.API)
	good, stranger := r.token(r.Root(t)), r.User(t, "stranger", iamtest.Allowing("*"))
	keys, _ := r.Root(t).Credentials.Retrieve(t.Context())
	r.turnedAway(r.token(stranger), "no access entry for "+userARN("stranger"),
		"aws eks create-access-entry --region us-east-1 --cluster-name demo --principal-arn "+userARN("stranger"))
	r.turnedAway(r.tokenFor(r.Root(t), "other"), `not signed for cluster "demo"`)
	r.turnedAway(r.token(r.Config("AKIAAAAAAAAAAAAAAAAA", "s", "")), "was not issued")
	r.turnedAway(r.token(r.Config(keys.AccessKeyID, "wrong", "")), "wrong secret key")
	r.turnedAway(good[:len(good)-24], "cut short")
	r.turnedAway(good+strings.Repeat("A", 4096), "longer than")
	r.turnedAway("password", "does not start with")

	r.admit(userARN("stranger"))
	federated, err := sts.NewFromConfig(stranger).GetFederationToken(t.Context(), &sts.GetFederationTokenInput{Name: new("guest")})
	check.OK(t, err)
	session := federated.Credentials
	r.turnedAway(r.token(r.Config(*session.AccessKeyId, *session.SecretAccessKey, *session.SessionToken)), "inherits nothing")
	r.login(r.token(stranger))
}

func TestNotEvenItsCreatorEntersAClusterThatIsBeingCreated(t *testing.T) {
	r := newRig(t, cluster.API)
	token := r.token(r.Root(t))
	r.setStatus(cluster.Creating)
	r.turnedAway(token, "still CREATING")
	r.setStatus(cluster.Active)
	r.expect(allowed, r.login(token), listPods)
}

func TestARecreatedRoleNeedsItsEntryMadeAgain(t *testing.T) {
	r := newRig(t, cluster.API)
	role := r.role("dev")
	r.admit(role)
	r.done(iamsdk.NewFromConfig(r.Root(t)).DeleteRole(t.Context(), &iamsdk.DeleteRoleInput{RoleName: new("dev")}))
	token := r.token(r.assume(r.role("dev"), "session"))
	r.turnedAway(token, "recreated", "delete-access-entry")
	r.done(r.eks.DeleteAccessEntry(t.Context(), &ekssdk.DeleteAccessEntryInput{ClusterName: demo, PrincipalArn: &role}))
	r.admit(role)
	r.login(token)
}

func TestModes(t *testing.T) {
	r := newRig(t, cluster.ConfigMap)
	root, alice, bob := r.token(r.Root(t)), r.token(r.User(t, "alice", "")), r.token(r.User(t, "bob", ""))
	r.expect(allowed, r.login(root), listPods)
	r.turnedAway(alice, "no mapping for "+userARN("alice"), "mapUsers")
	_, err := r.eks.ListAccessEntries(t.Context(), &ekssdk.ListAccessEntriesInput{ClusterName: demo})
	gatewaytest.Refused(t, err, "InvalidRequestException", "[API, API_AND_CONFIG_MAP]")
	_, err = r.eks.DeleteAccessEntry(t.Context(), &ekssdk.DeleteAccessEntryInput{ClusterName: demo, PrincipalArn: new(rootARN)})
	gatewaytest.Refused(t, err, "InvalidRequestException", "[API, API_AND_CONFIG_MAP]")

	r.kube.setAWSAuth(map[string]string{"mapAccounts": "- 111122223333", "mapUsers": "- {userarn: '" + userARN("alice") + "', username: 'a-{{AccountID}}', groups: [system:masters]}"})
	wantList(t, []string{r.login(alice).Username, r.login(bob).Username}, "a-111122223333", userARN("bob"))

	r.setMode(cluster.APIAndConfigMap)
	wantList(t, r.principals(new(accesspolicy.ClusterAdmin.ARN())), rootARN)
	r.admit(userARN("alice"))
	r.expect(undecided, r.login(alice), listPods)
	r.login(bob)

	r.kube.setAWSAuth(map[string]string{"mapUsers": "- userarn: " + userARN("bob") + "\n  groups: admins"})
	r.turnedAway(bob, "line 2 of mapUsers")
	r.login(alice)

	r.kube.setAWSAuth(map[string]string{"mapAccounts": "- 111122223333"})
	r.setMode(cluster.API)
	r.turnedAway(bob, "not read in this mode")
	r.expect(allowed, r.login(root), listPods)
}

func TestAMappingWithAPathIsPointedOut(t *testing.T) {
	r := newRig(t, cluster.ConfigMap)
	token := r.token(r.assume(r.role("dev"), "session"))
	r.kube.setAWSAuth(map[string]string{"mapRoles": "\n- rolearn: arn:aws:iam::111122223333:role/teams/dev"})
	r.turnedAway(token, "line 2 of mapRoles", "has a path")
	suggestion := r.why()
	r.kube.setAWSAuth(map[string]string{"mapRoles": suggestion[strings.LastIndex(suggestion, "\n"):]})
	r.login(token)
}

func TestOnlyAMemberGetsAReview(t *testing.T) {
	r := newRig(t, cluster.API)
	member := fleet.Machine{Kind: fleet.Member, Owner: r.cluster.ID}
	for _, c := range []struct {
		machine fleet.Machine
		body    string
		want    int
	}{
		{fleet.Machine{Kind: "worker", Owner: r.cluster.ID}, "{}", http.StatusForbidden},
		{member, "{", http.StatusBadRequest},
		{member, `{"apiVersion":"v1","kind":"Pod"}`, http.StatusBadRequest},
		{member, strings.Repeat(" ", maxReview+1), http.StatusRequestEntityTooLarge},
	} {
		for _, serve := range []func(http.ResponseWriter, *http.Request, fleet.Machine){r.service.ServeTokenReview, r.service.ServeAccessReview} {
			w := httptest.NewRecorder()
			serve(w, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body)), c.machine)
			if w.Code != c.want {
				t.Errorf("a %s posting %.20q got %d, want %d", c.machine.Kind, c.body, w.Code, c.want)
			}
		}
	}
}
