package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// DatabaseFile is where etcd keeps its objects, below its data directory.
const DatabaseFile = "/member/snap/db"

// Seal copies a stopped member's database, and makes a snapshot of it by adding its sum.
func Seal(to io.Writer, database io.Reader) error {
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, sum), database); err != nil {
		return err
	}
	_, err := to.Write(sum.Sum(nil))
	return err
}

// CheckSum finds a snapshot that was cut short or changed. It leaves the file's offset alone.
func CheckSum(snapshot *os.File) error {
	info, err := snapshot.Stat()
	if err != nil {
		return err
	}
	size, sum, stated := info.Size()-sha256.Size, sha256.New(), make([]byte, sha256.Size)
	if size <= 0 {
		return errors.New("the snapshot is empty")
	}
	_, readErr := io.Copy(sum, io.NewSectionReader(snapshot, 0, size))
	if _, err := snapshot.ReadAt(stated, size); err != nil || readErr != nil {
		return errors.Join(err, readErr)
	}
	if !bytes.Equal(sum.Sum(nil), stated) {
		return errors.New("the snapshot does not end in its own SHA-256 sum")
	}
	return nil
}

// Tool is the path of etcdutl. It is handed open files, so a snapshot needs no name that a crash could leave behind.
type Tool string

const inheritedFile = "/proc/self/fd/3"

// Inspect checks every page of a snapshot, and returns its revision.
func (t Tool) Inspect(ctx context.Context, snapshot *os.File) (revision int64, err error) {
	output, err := t.run(ctx, snapshot, "snapshot", "status", inheritedFile, "--write-out=json")
	if err != nil {
		return 0, err
	}
	var status struct{ Revision int64 }
	err = json.Unmarshal(output, &status)
	return status.Revision, err
}

// Restore makes the data directory of a new cluster with one member. It raises the revision by bump
// and marks all before as compacted, so that every watcher has to list again.
func (t Tool) Restore(ctx context.Context, snapshot *os.File, dataDir, name, peerURL string, bump int64) error {
	_, err := t.run(ctx, snapshot, "snapshot", "restore", inheritedFile, "--data-dir="+dataDir, "--name="+name,
		"--initial-cluster="+name+"="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster-token="+name,
		"--bump-revision="+strconv.FormatInt(bump, 10), "--mark-compacted")
	return err
}

func (t Tool) run(ctx context.Context, snapshot *os.File, args ...string) ([]byte, error) {
	var log strings.Builder
	cmd := exec.CommandContext(ctx, string(t), args...)
	cmd.ExtraFiles, cmd.Env, cmd.Stderr = []*os.File{snapshot}, []string{}, &log
	output, err := cmd.Output()
	if err != nil {
		text := strings.TrimSpace(log.String())
		return nil, fmt.Errorf("etcdutl %s %s: %w: %.300s", args[0], args[1], err, text[strings.LastIndexByte(text, '\n')+1:])
	}
	return output, nil
}
