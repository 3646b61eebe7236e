package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vishvananda/netns"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/test/harness"
)

func credentialsStayInTheirCluster(t *testing.T, ours, theirs *harness.Cluster) {
	ourMember, theirMember := enterMember(t, ours), enterMember(t, theirs)
	_, secret := executorSecret(t, theirs)
	theirToken := executor.Token(secret, awaitExecutorEpoch(t, theirs, 2))

	if status, accepted := theirMember.review(t, theirMember.credential, theirToken); status != http.StatusOK || !accepted {
		t.Fatalf("a member's review of its own cluster's token gave status %d, accepted %t", status, accepted)
	}
	if status, _ := theirMember.review(t, ourMember.credential, theirToken); status != http.StatusUnauthorized {
		t.Errorf("another cluster's credential gave status %d", status)
	}
	if status, accepted := ourMember.review(t, ourMember.credential, theirToken); status != http.StatusOK || accepted {
		t.Errorf("a member's review of another cluster's token gave status %d, accepted %t", status, accepted)
	}
	for what, token := range map[string]string{"machine credential": theirMember.credential, "executor token": theirToken} {
		if err := executorWrite(t, executorClient(t, ours, token)); !apierrors.IsUnauthorized(err) {
			t.Errorf("one cluster's API server, given another's %s: %v", what, err)
		}
	}
}

// memberCaller calls the server from where a control-plane member does.
type memberCaller struct {
	credential string
	client     *http.Client
}

func enterMember(t *testing.T, c *harness.Cluster) memberCaller {
	t.Helper()
	var boot struct{ PID int }
	record, err := os.ReadFile(filepath.Join(c.DataDir, "machines", c.Overview().Members[0].ID, "boot.json"))
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(record, &boot))
	read := func(path string) []byte {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%d/root%s", boot.PID, path))
		harness.Check(t, err)
		return content
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(read(fleet.ServerCAPath))
	return memberCaller{string(read(fleet.CredentialPath)), &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) { return dialInMachine(boot.PID, address) },
	}}}
}

func dialInMachine(pid int, address string) (conn net.Conn, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and never unlocked, so the thread ends with this goroutine
		var namespace netns.NsHandle
		if namespace, err = netns.GetFromPid(pid); err != nil {
			return
		}
		defer func() { _ = namespace.Close() }()
		if err = netns.Set(namespace); err == nil {
			conn, err = net.Dial("tcp", address)
		}
	}()
	<-done
	return conn, err
}

func (m memberCaller) review(t *testing.T, credential, token string) (status int, accepted bool) {
	t.Helper()
	body := fmt.Sprintf(`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": %q}}`, token)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, fleet.ServerURL+controlplane.TokenReviewPath, strings.NewReader(body))
	harness.Check(t, err)
	request.Header.Set("Authorization", "Bearer "+credential)
	response, err := m.client.Do(request)
	harness.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	var review authenticationv1.TokenReview
	if response.StatusCode == http.StatusOK {
		harness.Check(t, json.NewDecoder(response.Body).Decode(&review))
	}
	return response.StatusCode, review.Status.Authenticated
}
