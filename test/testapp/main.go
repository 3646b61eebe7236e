// Command testapp is the workload of the end-to-end tests: one static program that is a whole image.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// command takes exactly as many arguments as its form names.
type command struct {
	form []string
	run  func(args []string) error
}

var commands = map[string]command{
	"serve":    {[]string{"ADDRESS"}, serve},
	"get":      {[]string{"URL"}, get},
	"watch":    {[]string{"URL"}, watch},
	"resolve":  {[]string{"NAME"}, resolve},
	"ls":       {[]string{"DIRECTORY"}, list},
	"cat":      {[]string{"FILE"}, cat},
	"write":    {[]string{"FILE", "TEXT"}, write},
	"fill":     {[]string{"FILE", "MEBIBYTES"}, fill},
	"env":      {nil, env},
	"allocate": {[]string{"MEBIBYTES"}, allocate},
	"burn":     {nil, burn},
	"sleep":    {nil, sleep},
	"whoami":   {nil, whoami},
	"assume":   {[]string{"ROLE"}, assume},
	"object":   {[]string{"BUCKET", "KEY"}, object},
	"instance": {nil, instance},
}

func main() {
	// The first process of a container has no default action for a signal.
	terminated, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(terminated, func() { os.Exit(0) })
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "testapp:", err)
		os.Exit(1)
	}
}

// run takes a command and its arguments, after an optional "with NAME=VALUE" that sets a variable.
func run(args []string) error {
	if len(args) > 1 && args[0] == "with" {
		name, value, _ := strings.Cut(args[1], "=")
		return errors.Join(os.Setenv(name, value), run(args[2:]))
	}
	if len(args) == 0 {
		return errors.New("no command given")
	}
	c, ok := commands[args[0]]
	if !ok {
		return fmt.Errorf("unknown command %q", args[0])
	}
	if len(args[1:]) != len(c.form) {
		return fmt.Errorf("%s takes %v", args[0], c.form)
	}
	return c.run(args[1:])
}

// serve answers each request with the pod's name, or /gibibyte with as many zeros, and logs it.
func serve(args []string) error {
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", args[0])
	if err != nil {
		return err
	}
	fmt.Println("serving on", args[0])
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Println(r.Method, r.URL.Path, "from", r.RemoteAddr)
		if r.URL.Path == "/gibibyte" {
			w.Header().Set("Content-Length", strconv.Itoa(1<<30))
			mebibyte := make([]byte, 1<<20)
			for range 1 << 10 {
				_, _ = w.Write(mebibyte)
			}
			return
		}
		_, _ = fmt.Fprintln(w, name)
	}))
}

func get(args []string) error {
	resp, err := (&http.Client{Timeout: 5 * time.Second}).Get(args[0])
	if err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, resp.Body)
	if resp.StatusCode != http.StatusOK {
		err = errors.New(resp.Status)
	}
	return errors.Join(err, resp.Body.Close())
}

func resolve(args []string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, args[0])
	for _, address := range addresses {
		fmt.Println(address)
	}
	return err
}

func list(args []string) error {
	entries, err := os.ReadDir(args[0])
	for _, entry := range entries {
		fmt.Println(entry.Name())
	}
	return err
}

func cat(args []string) error {
	data, err := os.ReadFile(args[0])
	fmt.Print(string(data))
	return err
}

func write(args []string) error { return os.WriteFile(args[0], []byte(args[1]), 0o644) }

// fill reserves room in a file without writing to it.
func fill(args []string) error {
	mebibytes, err := strconv.ParseInt(args[1], 10, 32)
	if err != nil {
		return err
	}
	file, err := os.Create(args[0])
	if err != nil {
		return err
	}
	return errors.Join(syscall.Fallocate(int(file.Fd()), 0, 0, mebibytes<<20), file.Close())
}

func env([]string) error {
	for _, variable := range os.Environ() {
		fmt.Println(variable)
	}
	return nil
}

// allocate touches every page, so that the memory counts against a limit, and then holds it.
func allocate(args []string) error {
	mebibytes, err := strconv.ParseUint(args[0], 10, 16)
	if err != nil {
		return err
	}
	memory := make([]byte, mebibytes<<20)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	fmt.Println("holding", mebibytes, "MiB")
	defer runtime.KeepAlive(memory)
	return sleep(nil)
}

func burn([]string) error {
	for {
		runtime.Gosched()
	}
}

func sleep([]string) error {
	for {
		time.Sleep(time.Hour)
	}
}
