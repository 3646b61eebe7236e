package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAFullLogIsSetAsideWhileTheServerRuns(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "log")
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	log := &detachedLog{aliases: []int{int(stderr.Fd())}}
	if err := errors.Join(log.open(path), os.Truncate(path, maxLog)); err != nil {
		t.Fatal(err)
	}
	_, errLine := log.Write([]byte("a line, "))
	_, errTrace := stderr.WriteString("a trace")
	text, errRead := os.ReadFile(path)
	old, errOld := os.Stat(path + ".1")
	if err := errors.Join(errLine, errTrace, errRead, errOld, stderr.Close(), log.file.Close()); err != nil {
		t.Fatal(err)
	}
	if string(text) != "a line, a trace" || old.Size() != maxLog {
		t.Errorf("the log has %.100q, and the one before %d bytes", text, old.Size())
	}
}
