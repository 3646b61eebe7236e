package nodetoken

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// newMachine has a server that knows only the bearer token "good".
func newMachine(t *testing.T, bearer string) machine {
	t.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Path != Path || r.Header.Get("Authorization") != "Bearer good" {
			http.Error(w, "no such machine", http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(Credentials{AccessKeyID: "ASIAEXAMPLE", SecretAccessKey: "secret", SessionToken: "session"})
	}))
	t.Cleanup(server.Close)
	m := machine{server.URL, filepath.Join(t.TempDir(), "ca"), filepath.Join(t.TempDir(), "credential")}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := errors.Join(os.WriteFile(m.serverCAPath, ca, 0o600), os.WriteFile(m.credentialPath, []byte(bearer+"\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSignsWithTheInstancesSession(t *testing.T) {
	var out bytes.Buffer
	if err := newMachine(t, "good").run(t.Context(), []string{"eu-west-1", "demo"}, &out); err != nil {
		t.Fatal(err)
	}
	var credential struct{ Status struct{ Token string } }
	if err := json.Unmarshal(out.Bytes(), &credential); err != nil {
		t.Fatal(err)
	}
	url, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(credential.Status.Token, "k8s-aws-v1."))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"https://sts.eu-west-1.amazonaws.com/", "X-Amz-Credential=ASIAEXAMPLE", "X-Amz-Security-Token=session", "x-k8s-aws-id"} {
		if !bytes.Contains(url, []byte(want)) {
			t.Errorf("%s lacks %s", url, want)
		}
	}
}

func TestSaysWhyItHasNoToken(t *testing.T) {
	m := newMachine(t, "revoked")
	for want, args := range map[string][]string{"401 Unauthorized: no such machine": {"eu-west-1", "demo"}, "takes a Region": {"demo"}} {
		if err := m.run(t.Context(), args, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
