package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/vishvananda/netns"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/internal/testenv"
)

// firstPort is below the ports that the kernel hands out. The network namespace is the tests' own.
const firstPort = 14566

var servers atomic.Int32

// Server is one installation, as one test sees it.
type Server struct {
	*installation
	t T
}

type installation struct {
	Dir     string // for the test's own files; holds DataDir and Home
	DataDir string
	Home    string
	Listen  string

	namespace *netns.NsHandle // where its server runs, if it is a Host
	flags     []string
	processes []*Process // every `serve` so far, the current one last
	variables atomic.Pointer[map[string]string]
}

// New prepares an installation with its own data directory, port and HOME, and starts nothing.
// Commands find these, and --offline, in SLIPWAY_ variables. The installation is purged at the
// end of the test, after its logs are shown if the test failed.
func New(t T) *Server {
	t.Helper()
	requireIsolation(t)
	dir, err := os.MkdirTemp(scratchParent, "slipway-test-")
	Check(t, err)
	s := &Server{t: t, installation: &installation{
		Dir: dir, DataDir: filepath.Join(dir, "data"), Home: filepath.Join(dir, "home"),
		Listen: fmt.Sprintf("127.0.0.1:%d", firstPort+servers.Add(1)),
	}}
	Check(t, os.Mkdir(s.Home, 0o700))
	s.purgeAtEnd()
	t.Cleanup(s.diagnoseFailure)
	return s
}

// Start is New followed by `slipway serve` with these flags.
func Start(t T, flags ...string) *Server {
	t.Helper()
	s := New(t)
	s.Serve(flags...)
	return s
}

// With returns the same server for use in another test, such as a subtest.
func (s *Server) With(t T) *Server { return &Server{s.installation, t} }

// Serve starts `slipway serve` and waits until it is ready.
func (s *Server) Serve(flags ...string) {
	s.t.Helper()
	p := s.ServeCommand(flags...).start()
	s.flags, s.processes = flags, append(s.processes, p)
	for deadline := time.Now().Add(Patience); !strings.Contains(p.Stdout(), "Slipway serves"); time.Sleep(10 * time.Millisecond) {
		if p.Ended() || time.Now().After(deadline) {
			s.t.Fatalf("the server did not start:\n%s", p.Stderr())
		}
	}
	s.ReadEnv()
}

// ServeCommand prepares a `slipway serve` where Serve would run it.
func (s *Server) ServeCommand(flags ...string) *Cmd {
	s.t.Helper()
	cmd := s.Command("slipway", append([]string{"serve"}, flags...)...)
	cmd.namespace = s.namespace
	return cmd
}

// Up runs `slipway up NAME` with further arguments, and returns the cluster.
func (s *Server) Up(name string, args ...string) *Cluster {
	s.t.Helper()
	s.Slipway(append([]string{"up", name}, args...)...)
	s.ReadEnv()
	return s.Cluster(name)
}

// Process is the latest server that Serve started.
func (s *Server) Process() *Process { return s.processes[len(s.processes)-1] }

// Kill ends the server as kill -9 does.
func (s *Server) Kill() {
	s.Process().Signal(syscall.SIGKILL)
	s.Process().Wait()
}

// Stop asks the server to end, and requires a clean exit.
func (s *Server) Stop() {
	s.t.Helper()
	s.Process().Signal(syscall.SIGTERM)
	Check(s.t, s.Process().Wait().Err())
}

// Restart kills the server if it still runs, and starts it with the same flags.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.Serve(s.flags...)
}

// ReadEnv gives later commands and clients the variables of `slipway env`. Serve and Up call it.
func (s *Server) ReadEnv() {
	s.t.Helper()
	var variables map[string]string
	s.decode(s.Slipway("env", "--json"), &variables)
	s.variables.Store(&variables)
}

// Getenv returns one of the variables of `slipway env`.
func (s *Server) Getenv(name string) string {
	if variables := s.variables.Load(); variables != nil {
		return (*variables)[name]
	}
	return ""
}

// Command prepares a program in the shell of this installation's user. The program is an
// absolute path, or a name that Program knows.
func (s *Server) Command(program string, args ...string) *Cmd {
	s.t.Helper()
	if !filepath.IsAbs(program) {
		program = Program(s.t, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.Dir, s.environment()
	return &Cmd{Cmd: cmd, t: s.t, timeout: commandTimeout}
}

// Slipway runs a slipway command that must succeed, and returns its output.
func (s *Server) Slipway(args ...string) string {
	s.t.Helper()
	return s.Command("slipway", args...).Must()
}

// AWS runs the real AWS CLI as the root user, requires success, and returns its output.
func (s *Server) AWS(args ...string) string {
	s.t.Helper()
	return s.Command("aws", args...).Must()
}

// Status is `slipway status --json`.
func (s *Server) Status() (status operator.Status) {
	s.t.Helper()
	s.decode(s.Slipway("status", "--json"), &status)
	return status
}

// Machines is `slipway machine list --json`.
func (s *Server) Machines() (machines []operator.Machine) {
	s.t.Helper()
	s.decode(s.Slipway("machine", "list", "--json"), &machines)
	return machines
}

func (s *Server) decode(text string, into any) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(text), into); err != nil {
		s.t.Fatalf("%v in:\n%s", err, text)
	}
}

// environment inherits nothing but PATH, so no test can see the real user's accounts or files.
func (s *Server) environment() []string {
	path := []string{toolsDir(s.t), filepath.Dir(Program(s.t, "kubectl")), os.Getenv("PATH")}
	env := []string{
		"HOME=" + s.Home, "PATH=" + strings.Join(path, ":"), "LANG=C.UTF-8",
		"SLIPWAY_DATA_DIR=" + s.DataDir, "SLIPWAY_LISTEN=" + s.Listen, "SLIPWAY_OFFLINE=true", "SLIPWAY_SOURCES=conda,build",
		"AWS_REGION=" + testenv.Region, "AWS_EC2_METADATA_DISABLED=true", "AWS_PAGER=",
	}
	if variables := s.variables.Load(); variables != nil {
		for name, value := range *variables {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// purgeAtEnd leaves the purge to a process that waits for its input to end. Machines outlive
// whatever started them, and that way they go even if the tests time out, panic or are killed.
func (s *Server) purgeAtEnd() {
	const script = `read -r _; output=$("$0" down --purge 2>&1) && rm -rf "$1" || { echo "$output" >&2; exit 1; }`
	cmd := s.Command("/bin/sh", "-c", script, Program(s.t, "slipway"), s.Dir)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	lifeline, err := cmd.StdinPipe()
	Check(s.t, err)
	purge := cmd.start()
	s.t.Cleanup(func() {
		for _, p := range s.processes {
			p.Signal(syscall.SIGCONT)
		}
		_ = lifeline.Close()
		result := purge.Wait()
		for _, p := range s.processes {
			p.Signal(syscall.SIGKILL)
		}
		Check(s.t, result.Err())
	})
}

func requireIsolation(t T) {
	t.Helper()
	if os.Getenv("AWS_CONFIG_FILE") != os.DevNull {
		t.Fatalf("the harness needs the network namespace that testenv.Main or testenv.Enter makes")
	}
}
