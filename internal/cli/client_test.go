package cli

import (
	"context"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/operator"
)

const hostileName = "a\x1b[2J\r\u202e$(b)\nforged"

// stubServer has two clusters, one of them with a name that no real server would allow.
type stubServer struct{ operator.Backend }

func (stubServer) Machines(context.Context) ([]operator.Machine, error) {
	return []operator.Machine{{ID: "i-1", Cluster: "demo"}, {ID: "i-2", Cluster: "demo"}, {ID: "m-3", Cluster: hostileName, Problem: hostileName}}, nil
}

func (stubServer) MachineLogs(context.Context, string, string) ([]operator.ProgramLog, error) {
	return []operator.ProgramLog{{Program: "kubelet", Output: hostileName}}, nil
}

// shellAtStub returns what runs command lines as a user who has started the stub.
func shellAtStub(t *testing.T, variables ...string) (run func(args ...string) (stdout, stderr string, status int), stop func()) {
	t.Helper()
	server := httptest.NewTLSServer(operator.Handler("token", stubServer{}))
	t.Cleanup(server.Close)
	user := privilege.User{UID: os.Geteuid(), GID: os.Getegid(), Env: variables}.With("HOME", t.TempDir())
	_, err := (&app{user: user, dataDir: defaultDataDir, cacheDir: t.TempDir()}).saveProfile(operator.Profile{
		TLSEndpoint: server.URL, Token: "token", SecretAccessKey: "hush",
		CACertificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	})
	if err != nil {
		t.Fatal(err)
	}
	return func(args ...string) (string, string, int) {
		var stdout, stderr strings.Builder
		a := newApp(user, args)
		a.stdout, a.stderr = &stdout, &stderr
		status := report(&stderr, a.run(t.Context()))
		return stdout.String(), stderr.String(), status
	}, server.Close
}

func TestCompletionOffersTheServersNames(t *testing.T) {
	run, stop := shellAtStub(t)
	complete := func(line string) string {
		out, _, _ := run(append([]string{"__complete"}, strings.Split(line, " ")...)...)
		return strings.Join(strings.Fields(out), " ")
	}
	// The last word is the directive: 4 forbids file names, and 0 allows them.
	for line, want := range map[string]string{
		"up ": "demo :4", "snapshot save d": "demo :4", "token --cluster ": "demo :4", "vpc exec ": "demo :4",
		"machine kill i": "i-1 i-2 :4", "machine logs i-1 ": "kubelet :4", "machine kill i-1 ": ":4",
		"env --shell ": "sh fish github :4", "image load ": ":0", "completion f": "fish :4",
		"machine kill --data-dir /nowhere ": ":4",
	} {
		if got := complete(line); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
	stop()
	if got := complete("up "); got != ":4" {
		t.Errorf("without a server: got %q", got)
	}
	if _, stderr, status := run("machine", "list"); status != exitNoServer {
		t.Errorf("without a server: got the status %d and %q", status, stderr)
	}
}

func TestHostileNamesShowAsText(t *testing.T) {
	run, _ := shellAtStub(t)
	for _, args := range [][]string{
		{"machine", "list"}, {"machine", "list", "--json"}, {"machine", "logs", "m-3"}, {"machine", "logs", "m-3", "--json"},
		{hostileName}, {"machine", hostileName}, {"status", "--" + hostileName}, {"components", "install", "--from", hostileName},
	} {
		stdout, stderr, _ := run(args...)
		if text := stdout + stderr; !strings.Contains(text, "[2J") || strings.ContainsAny(text, "\x1b\r\u202e") {
			t.Errorf("%q printed %q", args, text)
		}
	}
	if table, _, _ := run("machine", "list"); strings.Count(table, "\n") != 4 {
		t.Errorf("want a heading and three rows, got:\n%s", table)
	}
}

func TestEnvForGitHubMasksTheKey(t *testing.T) {
	run, _ := shellAtStub(t)
	stdout, stderr, _ := run("env", "--shell", "github")
	if !strings.Contains(stdout, "\nAWS_SECRET_ACCESS_KEY=hush\n") || !strings.Contains(stdout, "\nAWS_SESSION_TOKEN=\n") || stderr != "::add-mask::hush\n" {
		t.Errorf("got %q and, on standard error, %q", stdout, stderr)
	}
	lines := strings.Split(githubScript(map[string]string{"PATH": "a\nB=c"}), "\n")[2:]
	if len(lines) != 5 || lines[0] != "PATH<<"+lines[3] || lines[2] != "B=c" {
		t.Errorf("a value of two lines gives %q", lines)
	}
	run, _ = shellAtStub(t, "AWS_PROFILE=work")
	if stdout, stderr, status := run("env", "--shell", "github"); status != exitFailed || stdout != "" || !strings.Contains(stderr, "AWS_PROFILE is set") {
		t.Errorf("with a profile: got the status %d, %q and %q", status, stdout, stderr)
	}
}

func TestInterruptedCommandSaysSo(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	a := newApp(privilege.User{}.With("HOME", t.TempDir()), []string{"status"})
	if status := report(io.Discard, a.run(ctx)); status != exitInterrupted {
		t.Errorf("got the status %d", status)
	}
}
