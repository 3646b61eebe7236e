package storetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

const (
	// The tests' network namespace is their own, so the usual port is free.
	serverURL = "postgres://slipway@127.0.0.1:5432/"
	// PostgreSQL refuses to run as root.
	nobody = 65534
)

var (
	postgresServer = sync.OnceValue(startPostgres)
	databases      atomic.Int64
)

// Postgres returns the URL of an empty database on a real server that the package's tests share.
func Postgres(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%d", databases.Add(1))
	err := postgresServer()
	if err == nil {
		err = execute("CREATE DATABASE " + name)
	}
	if err != nil {
		t.Fatalf("PostgreSQL: %v", err)
	}
	return serverURL + name
}

func execute(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, serverURL+"postgres")
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}

func startPostgres() error {
	bin, err := PostgresPrograms()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "slipway-postgres-")
	if err != nil {
		return err
	}
	testenv.AtExit(func() { _ = os.RemoveAll(dir) })
	if err := os.Chown(dir, nobody, nobody); err != nil {
		return err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, program), append(args, "-D", dir)...)
		cmd.Dir = dir
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return cmd
	}
	if out, err := command("initdb", "--no-sync", "--auth=trust", "--username=slipway", "--encoding=UTF8", "--locale=C.UTF-8").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	server := command("postgres", "-c", "fsync=off", "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "max_connections=300")
	if err := server.Start(); err != nil {
		return err
	}
	testenv.AtExit(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := execute("SELECT 1"); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// PostgresPrograms returns the directory that holds initdb and postgres.
func PostgresPrograms() (string, error) {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		return "", errors.New("initdb is not installed; `make test` installs it")
	}
	return filepath.Dir(path), nil
}
