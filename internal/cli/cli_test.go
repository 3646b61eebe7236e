package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/cli/privilege"
	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// No test here should start a server, but one whose refusal broke would.
func TestMain(m *testing.M) { testenv.Main(m) }

// run takes a command line with variables in front, as a shell does.
func run(t *testing.T, line string) (stdout string, err error) {
	t.Helper()
	home := t.TempDir()
	user := privilege.User{UID: os.Geteuid(), GID: os.Getegid()}.With("HOME", home).With("SLIPWAY_DATA_DIR", filepath.Join(home, "data"))
	args := strings.Fields(line)
	for strings.HasPrefix(args[0], "SLIPWAY_") {
		user.Env, args = append(user.Env, args[0]), args[1:]
	}
	var out strings.Builder
	a := newApp(user, args)
	a.stdout = &out
	err = a.run(t.Context())
	if entries, _ := os.ReadDir(home); len(entries) > 0 {
		t.Errorf("%s left %v behind", line, entries)
	}
	return out.String(), err
}

func TestMistakesAreNamedBeforeAnythingHappens(t *testing.T) {
	for line, want := range map[string]string{
		"sandwich make":                     `unknown command "sandwich"`,
		"machine":                           "needs a subcommand: list, logs, kill",
		"machine reboot x":                  `no subcommand "reboot"`,
		"machine kill":                      "the form is `slipway machine kill ID",
		"up a b":                            `"b" is one too many`,
		"up a/b":                            `"a/b" cannot name a cluster`,
		"up --nodes -1":                     "--nodes cannot be negative",
		"up --kubernetes 1.12":              "choose among 1.37, 1.36, 1.35, 1.34, 1.33, 1.32",
		"components install --kubernetes 2": `no Kubernetes "2"`,
		"serve --timing slow":               "must be fast or aws",
		"serve --sparse 2":                  "unknown flag: --sparse",
		"serve --spare -1":                  "--spare is -1",
		"serve --spare 1 --control-plane-members 3": "all start cold",
		"serve --spare-service-cidr 8.8.8.0/24":     "--spare-service-cidr: ",
		"serve --ephemeral --database postgres://x": "cannot do with a --database",
		"status --data-dir=":                        "--data-dir is empty",
		"status --sources docker":                   `"docker" is not a source`,
		"SLIPWAY_NODES=many up":                     `SLIPWAY_NODES is "many"`,
		"SLIPWAY_KUBERNETES=1.1 up":                 `no Kubernetes "1.1"`,
		"SLIPWAY_KUBERNETES=1.1 up --kubernetes 3":  `no Kubernetes "3"`,
		"account create --nodes 2":                  "--nodes needs --cluster",
		"account create --cluster a/b":              `"a/b" cannot name a cluster`,
		"env --shell csh":                           "must be sh, fish or github",
		"components install --from /nowhere":        "cannot read the bundle",
		"components install --from /":               "not a regular file",
		"env":                                       "has started no server",
		"token":                                     "--cluster must name",
	} {
		if _, err := run(t, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestVersionNamesTheDefaultKubernetes(t *testing.T) {
	if out, err := run(t, "version"); err != nil || !strings.HasPrefix(out, "slipway ") || !strings.Contains(out, "1.34.3 (default)") {
		t.Errorf("got %q (%v)", out, err)
	}
}

func TestOutputCarriesNoEscapes(t *testing.T) {
	const hostile = "\x1b]0;title\a"
	var out strings.Builder
	a := &app{stdout: &out}
	if err := a.printDenial(operator.Denial{Caller: hostile + "\nAnswer allowed", Explanation: hostile}); err != nil {
		t.Fatal(err)
	}
	report(&out, operator.Refusal(hostile))
	if got := out.String(); strings.ContainsAny(got, "\x1b\a") || strings.Count(got, "title") != 3 || strings.Count(got, "\nAnswer") != 1 {
		t.Errorf("the output is %q", got)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "2d": 48 * time.Hour, "1d30m": 24*time.Hour + 30*time.Minute,
		"": 0, "5": 0, "0s": 0, "-1h": 0, "1.5d": 0, "1d-1h": 0, "999999d": 0,
	} {
		if got, err := parseDuration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gives %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestUpWaitsForExactlyItsOwnNodes(t *testing.T) {
	ready, booting, other := operator.Node{Nodegroup: "default", Ready: true}, operator.Node{Nodegroup: "default"}, operator.Node{Ready: true}
	for want, nodes := range map[string][]operator.Node{
		"":                   {ready, ready, other},
		"1 of 2 nodes Ready": {ready, booting, other},
		"removing 1 node":    {ready, ready, booting},
	} {
		if got := nodesPending(nodes, 2); got != want {
			t.Errorf("%+v: got %q, want %q", nodes, got, want)
		}
	}
}
