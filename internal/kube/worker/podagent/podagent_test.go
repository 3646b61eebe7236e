package podagent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// eksAuth knows the token "good", and takes the node's first session for expired.
func eksAuth(w http.ResponseWriter, r *http.Request) {
	var in struct{ Token string }
	_ = json.NewDecoder(r.Body).Decode(&in) // a bad body has no good token
	refuse := func(status int, code string) {
		w.Header().Set("X-Amzn-Errortype", code)
		http.Error(w, `{"message": "as the server says"}`, status)
	}
	switch signature := r.Header.Get("Authorization"); {
	case r.URL.Path != "/clusters/demo/assume-role-for-pod-identity" || !strings.Contains(signature, "/eu-west-1/eks-auth/"):
		refuse(http.StatusNotFound, "UnknownOperationException")
	case strings.Contains(signature, "Credential=NODE1/"):
		refuse(http.StatusForbidden, "ExpiredTokenException")
	case in.Token != "good":
		refuse(http.StatusBadRequest, "InvalidTokenException")
	default:
		_, _ = io.WriteString(w, `{"assumedRoleUser": {"arn": "arn:aws:sts::444455556666:assumed-role/app/s"},
			"credentials": {"accessKeyId": "POD", "secretAccessKey": "secret", "sessionToken": "token", "expiration": 4102444800}}`)
	}
}

func TestServesTheSDKsContainerProvider(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(eksAuth))
	defer server.Close()
	sessions := 0
	node := aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		sessions++
		return aws.Credentials{AccessKeyID: fmt.Sprint("NODE", sessions), SecretAccessKey: "secret"}, nil
	}))
	agent := httptest.NewServer(authClient{server.URL, "eu-west-1", "demo", server.Client(), node}.handler())
	defer agent.Close()
	ask := func(token string) (aws.Credentials, error) {
		return endpointcreds.New(agent.URL+credentialsPath, func(o *endpointcreds.Options) { o.AuthorizationToken = token }).Retrieve(t.Context())
	}

	got, err := ask("good")
	if err != nil || got.AccessKeyID != "POD" || got.SessionToken != "token" || got.AccountID != "444455556666" || !got.Expires.Equal(time.Unix(4102444800, 0)) {
		t.Fatalf("got %+v, %v", got, err)
	}
	for token, want := range map[string]string{"bad": "InvalidTokenException: as the server says", "": "cannot be empty"} {
		if _, err := ask(token); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the token %q gave %v, want %q", token, err, want)
		}
	}
	if sessions != 2 {
		t.Errorf("the node's role was assumed %d times, want once and once more when that had expired", sessions)
	}
}
