package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// nobody runs PostgreSQL, which refuses to be root.
const nobody = 65534

// Database is a site's PostgreSQL.
type Database struct {
	URL string

	t       T
	dir     string
	port    *port
	process *Process
}

func startDatabase(t T, p *port) *Database {
	t.Helper()
	dir, err := os.MkdirTemp(scratchParent, "slipway-postgres-")
	Check(t, err)
	t.Cleanup(func() { Check(t, os.RemoveAll(dir)) })
	Check(t, os.Chown(dir, nobody, nobody))
	d := &Database{URL: fmt.Sprintf("postgres://slipway@%s/postgres?sslmode=disable", p.address), t: t, dir: dir, port: p}
	d.command("initdb", "--no-sync", "--auth=trust", "--username=slipway", "--encoding=UTF8", "--locale=C.UTF-8").Must()
	Check(t, os.WriteFile(filepath.Join(dir, "pg_hba.conf"), []byte("host all all samenet trust\n"), 0o600))
	t.Cleanup(func() {
		if d.process != nil {
			d.Resume()
			d.process.Signal(syscall.SIGQUIT) // unlike a kill, it frees the shared memory
			d.process.Wait()
		}
	})
	d.Start()
	return d
}

func (d *Database) command(program string, args ...string) *Cmd {
	d.t.Helper()
	bin, err := storetest.PostgresPrograms()
	Check(d.t, err)
	cmd := exec.Command(filepath.Join(bin, program), append(args, "-D", d.dir)...)
	cmd.Dir = d.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}, Pdeathsig: syscall.SIGQUIT}
	return &Cmd{Cmd: cmd, t: d.t, timeout: commandTimeout, namespace: d.port.namespace}
}

// Start starts the database unless it runs, and waits until it answers. Only processes are ever
// killed here, so it keeps every commit without waiting for the disk.
func (d *Database) Start() {
	d.t.Helper()
	Eventually(d.t, "PostgreSQL to answer", func() error {
		if d.process == nil || d.process.Ended() {
			d.process = d.command("postgres", "-c", "fsync=off", "-c", "listen_addresses=*", "-c", "unix_socket_directories=", "-c", "max_connections=300").start()
		}
		if err := d.Exec("SELECT 1"); err != nil {
			return fmt.Errorf("%w\n%s", err, lastLines(d.process.Stderr(), serverLogLines))
		}
		return nil
	})
}

// Exec runs one statement.
func (d *Database) Exec(statement string) error {
	return d.connected(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statement)
		return err
	})
}

// Has reports whether a FROM clause, such as "leases WHERE epoch > 1", selects any row.
func (d *Database) Has(from string) bool {
	return valueOf[bool](d, "SELECT EXISTS (SELECT 1 FROM "+from+")")
}

// Bytes returns the only value that a query selects.
func (d *Database) Bytes(query string) []byte { return valueOf[[]byte](d, query) }

func valueOf[V any](d *Database, query string) (value V) {
	d.t.Helper()
	Check(d.t, d.connected(func(ctx context.Context, conn *pgx.Conn) error { return conn.QueryRow(ctx, query).Scan(&value) }))
	return value
}

func (d *Database) connected(use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, d.URL)
	if err != nil {
		return err
	}
	return errors.Join(use(ctx, conn), conn.Close(ctx))
}

// Kill ends the database as kill -9 does. Start makes it recover.
func (d *Database) Kill() {
	d.Pause()
	d.signalBackends(syscall.SIGKILL)
	d.process.Signal(syscall.SIGKILL)
	d.process.Wait()
}

// Pause stops every process of the database. Its kernel still accepts connections.
func (d *Database) Pause() {
	d.process.Signal(syscall.SIGSTOP)
	d.signalBackends(syscall.SIGSTOP)
}

// Resume undoes Pause.
func (d *Database) Resume() {
	d.signalBackends(syscall.SIGCONT)
	d.process.Signal(syscall.SIGCONT)
}

// Partition cuts the database off from every host.
func (d *Database) Partition() { d.port.disconnect() }

// Reconnect undoes Partition.
func (d *Database) Reconnect() { d.port.connect() }

// signalBackends goes by parentage, since each of PostgreSQL's processes leads a group of its own.
func (d *Database) signalBackends(signal syscall.Signal) {
	if d.process.Ended() {
		return
	}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		status, _ := os.ReadFile(path) // of a process that may have ended
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", d.process.PID())) {
			_ = syscall.Kill(pid, signal)
		}
	}
}
