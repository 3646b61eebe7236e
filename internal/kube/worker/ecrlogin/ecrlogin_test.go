package ecrlogin

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/sigv4"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// regionAsPassword answers with the Region that the request was signed for, and refuses one Region.
func regionAsPassword(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	signature, err := sigv4.Parse(r)
	if err != nil || signature.Verify(r, body, "secret") != nil || signature.Region == "sa-east-1" {
		http.Error(w, `{"message":"not authorized"}`, http.StatusForbidden)
		return
	}
	_, _ = fmt.Fprintf(w, `{"authorizationData":[{"authorizationToken":%q}]}`, base64.StdEncoding.EncodeToString([]byte("AWS:"+signature.Region)))
}

func TestTheLoginIsForTheImagesRegion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(regionAsPassword))
	defer server.Close()
	p := provider{region: "us-east-1", serverURL: server.URL, client: server.Client(), session: func(context.Context) (nodetoken.Credentials, error) {
		return nodetoken.Credentials{AccessKeyID: "ASIAEXAMPLE", SecretAccessKey: "secret", SessionToken: "token"}, nil
	}}
	for image, want := range map[string]login{
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com/app":                {"AWS", "eu-west-1"},
		"127.0.0.1:4566/111122223333.dkr.ecr.eu-west-2.amazonaws.com/app": {"AWS", "eu-west-2"},
		"127.0.0.1:4566/team/app":                                         {"AWS", "us-east-1"},
		"111122223333.dkr.ecr.sa-east-1.amazonaws.com/app":                {"refused", "not authorized"},
	} {
		var out strings.Builder
		var got response
		if err := p.answer(t.Context(), strings.NewReader(fmt.Sprintf(`{"image":%q}`, image)), &out); err != nil {
			t.Fatal(err)
		}
		host, _, _ := strings.Cut(image, "/")
		if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got.Auth[host] != want {
			t.Errorf("%s: got %s, want %v", image, &out, want)
		}
	}
}
