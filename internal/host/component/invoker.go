package component

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Invoker is the user who called sudo. Their PATH has go and conda where root's may not,
// and their caches, proxies and mirrors are the ones that should be used.
type Invoker struct {
	UID, GID int
	Env      []string // KEY=value: the whole environment of conda and go
}

func self() Invoker { return Invoker{UID: os.Geteuid(), GID: os.Getegid(), Env: os.Environ()} }

func (u Invoker) getenv(keys ...string) string {
	for _, key := range keys {
		for _, pair := range slices.Backward(u.Env) {
			if value, ok := strings.CutPrefix(pair, key+"="); ok {
				return value
			}
		}
	}
	return ""
}

// lookPath finds the first of the named programs that the invoker's PATH has.
func (u Invoker) lookPath(names ...string) (string, bool) {
	for _, name := range names {
		if path, ok := findProgram(name, filepath.SplitList(u.getenv("PATH"))); ok {
			return path, true
		}
	}
	return "", false
}

func findProgram(name string, dirs []string) (string, bool) {
	for _, dir := range dirs {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if filepath.IsAbs(dir) && err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, true
		}
	}
	return "", false
}

func (u Invoker) httpClient() *http.Client {
	proxy := (&httpproxy.Config{
		HTTPProxy:  u.getenv("HTTP_PROXY", "http_proxy"),
		HTTPSProxy: u.getenv("HTTPS_PROXY", "https_proxy"),
		NoProxy:    u.getenv("NO_PROXY", "no_proxy"),
	}).ProxyFunc()
	return &http.Client{Transport: &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:       (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		DisableKeepAlives: true,
		// The checksum is of the file as published, not of what a transport makes of it.
		DisableCompression: true,
	}}
}

// tool is a program that runs as the invoker.
type tool struct {
	user Invoker
	path string
	dir  string
	env  []string // on top of the invoker's
}

// run hands each line of the tool's output to onLine. Its error quotes the last lines.
func (t tool) run(ctx context.Context, onLine func(string), args ...string) error {
	// The kernel sends Pdeathsig when the starting thread ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := exec.CommandContext(ctx, t.path, args...)
	cmd.Dir, cmd.Env = t.dir, slices.Concat(t.user.Env, t.env, []string{"PWD=" + t.dir})
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if t.user.UID != os.Geteuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(t.user.UID), Gid: uint32(t.user.GID)}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("running %s in %s as user %d: %w", t.path, t.dir, t.user.UID, err)
	}
	last := relay(output, onLine)
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("%s %s: %w%s", filepath.Base(t.path), args[0], err, strings.Join(last, ""))
	}
	return nil
}

// relay reads r to its end and returns the last lines, indented for an error message.
func relay(r io.Reader, onLine func(string)) (last []string) {
	const kept = 8
	lines := bufio.NewReader(r)
	for {
		line, err := lines.ReadString('\n')
		if line = strings.TrimSpace(line); line != "" {
			onLine(line)
			last = append(last[max(0, len(last)-kept+1):], "\n    "+line)
		}
		if err != nil {
			return last
		}
	}
}

func ignoreLine(string) {}

// borrow gives the scratch directory to the invoker, and waits until nobody else runs this
// source's tool. Concurrent builds would each compile the packages that they have in common.
func (a attempt) borrow(ctx context.Context) (done func(), err error) {
	if a.invoker.UID != os.Geteuid() {
		if err := os.Chown(a.scratch, a.invoker.UID, a.invoker.GID); err != nil {
			return nil, errors.Join(errors.New("only root can fetch as another user"), err)
		}
	}
	return a.lock(ctx, "source-"+string(a.source))
}
