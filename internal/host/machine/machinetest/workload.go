package machinetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/guest"
)

const workloadCommand = "test-workload"

// StopLog is where each Server writes its name when it is asked to stop.
const StopLog = "/var/log/stops"

// Server is a program that answers Ask on a port.
func Server(name string, port int) fleet.Program {
	return workload(name, "serve", name, strconv.Itoa(port))
}

// Failure is a program that prints a message and exits with status 1.
func Failure(name, message string) fleet.Program { return workload(name, "fail", message) }

func workload(name string, args ...string) fleet.Program {
	return fleet.Program{Name: name, Args: append([]string{guest.Executable, workloadCommand}, args...)}
}

// Ask puts a question to a Server over conn, which it closes. The questions are:
//
//	run           a value that is new each time the program starts
//	read PATH     a file's content
//	list PATH     a directory's names, each on a line
//	write PATH    nothing, after writing "1" there
//	nobody PATH   like read, by a process that is not root
//	orphan        the PID of a process whose parent has ended
//	get URL       the answer to an HTTP request
func Ask(conn net.Conn, question, argument string) (string, error) {
	defer conn.Close() //nolint:errcheck // the answer has been read
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil },
	}}
	return get(&client, "http://machine/"+question+"?"+url.Values{"of": {argument}}.Encode())
}

func get(client *http.Client, url string) (string, error) {
	resp, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(string(body))
	}
	return string(body), err
}

func runWorkload(mode string, args []string) error {
	switch mode {
	case "serve":
		return serve(args[0], args[1])
	case "read":
		content, err := os.ReadFile(args[0])
		fmt.Print(string(content))
		return err
	case "abandon":
		child := exec.Command(guest.Executable, workloadCommand, "fail", "")
		if err := child.Start(); err != nil {
			return err
		}
		fmt.Print(child.Process.Pid)
		return nil
	}
	return errors.New(args[0])
}

func serve(name, port string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	fmt.Println(name, "is starting")
	listener, err := net.Listen("tcp4", ":"+port)
	if err != nil {
		return err
	}
	run := rand.Text()
	go http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // ends with the process
		text, err := answer(run, r.URL.Path[1:], r.FormValue("of"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, text)
	}))
	<-ctx.Done()
	log, err := os.OpenFile(StopLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, name)
	return errors.Join(err, log.Close())
}

func answer(run, question, argument string) (text string, err error) {
	var out []byte
	switch question {
	case "run":
		return run, nil
	case "get":
		return get(&http.Client{Timeout: 30 * time.Second}, argument)
	case "read":
		out, err = os.ReadFile(argument)
	case "write":
		err = os.WriteFile(argument, []byte("1"), 0o644)
	case "list":
		var entries []os.DirEntry
		entries, err = os.ReadDir(argument)
		for _, e := range entries {
			out = fmt.Appendln(out, e.Name())
		}
	case "nobody":
		cmd := exec.Command(guest.Executable, workloadCommand, "read", argument)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		out, err = cmd.Output()
	case "orphan":
		out, err = exec.Command(guest.Executable, workloadCommand, "abandon").Output()
	default:
		err = fmt.Errorf("there is no question %q", question)
	}
	return string(out), err
}
