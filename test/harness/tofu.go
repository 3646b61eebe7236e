package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// tofuTimeout ends a run of OpenTofu that hangs. An upgrade on a busy host outlasts other commands' limit.
const tofuTimeout = 20 * time.Minute

// Tofu is a copy of a Terraform configuration, which OpenTofu runs against a server with the
// variables of `slipway env` and the providers that `make test-tools` installed.
type Tofu struct {
	Dir string
	// Variables holds the values of the configuration's input variables.
	Variables map[string]string

	server *Server
	config string
}

// Tofu copies the configuration in a directory and runs `tofu init` there. The settings are added
// to OpenTofu's own configuration file.
func (s *Server) Tofu(source string, settings ...string) *Tofu {
	s.t.Helper()
	dir, err := os.MkdirTemp(s.Dir, "tofu-")
	Check(s.t, err)
	Check(s.t, os.CopyFS(dir, os.DirFS(source)))
	tf := &Tofu{Dir: dir, Variables: map[string]string{}, server: s, config: dir + ".tfrc"}
	mirror := filepath.Join(filepath.Dir(toolsDir(s.t)), "providers")
	offline := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror)
	Check(s.t, os.WriteFile(tf.config, []byte(offline+strings.Join(settings, "\n")), 0o600))
	tf.Command("init").Must()
	return tf
}

// With returns the same configuration, state and variables for use in another test, such as a subtest.
func (tf *Tofu) With(t T) *Tofu { return &Tofu{tf.Dir, tf.Variables, tf.server.With(t), tf.config} }

// Command prepares a command of OpenTofu.
func (tf *Tofu) Command(args ...string) *Cmd {
	tf.server.t.Helper()
	cmd := tf.server.Command("tofu", args...).WithEnv("TF_CLI_CONFIG_FILE="+tf.config, "TF_CLI_ARGS=-no-color", "TF_INPUT=0", "TF_IN_AUTOMATION=1")
	for name, value := range tf.Variables {
		cmd.WithEnv("TF_VAR_" + name + "=" + value)
	}
	cmd.Dir, cmd.timeout = tf.Dir, tofuTimeout
	return cmd
}

// Apply runs `tofu apply`, which must succeed, and returns its output.
func (tf *Tofu) Apply(args ...string) string {
	tf.server.t.Helper()
	return tf.Command(append([]string{"apply", "-auto-approve"}, args...)...).Must()
}

// Destroy runs `tofu destroy`, which must succeed, and returns its output.
func (tf *Tofu) Destroy() string {
	tf.server.t.Helper()
	return tf.Command("destroy", "-auto-approve").Must()
}

// RequireEmptyPlan ends the test, and shows the plan, if an apply would change anything.
func (tf *Tofu) RequireEmptyPlan() {
	tf.server.t.Helper()
	tf.Command("plan", "-detailed-exitcode", "-concise").Must()
}

// Change is what a plan would do to one resource.
type Change struct {
	Address string
	Action  string // such as create, update, replace, delete or import
}

// Plan saves a plan in a file of Dir, and returns what it would do to managed resources.
func (tf *Tofu) Plan(file string) (changes []Change) {
	tf.server.t.Helper()
	for line := range strings.Lines(tf.Command("plan", "-json", "-out", file).Must()) {
		var event struct {
			Type   string
			Change struct {
				Resource struct{ Addr string }
				Action   string
			}
		}
		Check(tf.server.t, json.Unmarshal([]byte(line), &event))
		if event.Type == "planned_change" && !slices.Contains([]string{"read", "noop"}, event.Change.Action) {
			changes = append(changes, Change{event.Change.Resource.Addr, event.Change.Action})
		}
	}
	return changes
}

// Output returns an output that is a string. It reads the state itself, as OpenTofu would first start every provider.
func (tf *Tofu) Output(name string) string {
	tf.server.t.Helper()
	data, err := os.ReadFile(filepath.Join(tf.Dir, "terraform.tfstate"))
	Check(tf.server.t, err)
	var state struct {
		Outputs map[string]struct{ Value json.RawMessage }
	}
	var value string
	tf.server.decode(string(data), &state)
	tf.server.decode(string(state.Outputs[name].Value), &value)
	return value
}
