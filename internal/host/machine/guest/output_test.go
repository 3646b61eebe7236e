package guest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDiagnosisIsTheLineThatSaysWhy(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"last line":     {"starting\r\nno such key\r\n\n", "no such key"},
		"no newline":    {"starting\nno such key", "no such key"},
		"panic":         {"ok\npanic: nil map\n[signal SIGSEGV]\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1\n", "panic: nil map"},
		"klog fatal":    {"F0101 00:00:00 a.go:1] no etcd\ngoroutine 1 [running]:\nmain.main()\n", "F0101 00:00:00 a.go:1] no etcd"},
		"usage after":   {"flag provided but not defined: -x\nUsage:\n\n  etcd [flags]\n", "flag provided but not defined: -x"},
		"usage before":  {"Usage:\n  kubelet [flags]\nError: unknown flag: --x\n", "Error: unknown flag: --x"},
		"survived dump": {"a\ngoroutine 7 [running]:\nf()\nI0101 back at work\nout of disk\n", "out of disk"},
		"long line":     {strings.Repeat("x", 5000) + "\n", strings.Repeat("x", maxLastLine)},
		"bad UTF-8":     {"bad \xffbyte\n", "bad byte"},
	} {
		for _, size := range []int{1, 7, len(c.output)} {
			var w lastWords
			for chunk := range slices.Chunk([]byte(c.output), size) {
				_, _ = w.Write(chunk)
			}
			if got := w.diagnosis(); got != c.want {
				t.Errorf("%s, in writes of %d: got %q, want %q", name, size, got, c.want)
			}
		}
	}
}

func TestLogKeepsTheNewestOutputWithinItsBound(t *testing.T) {
	dir := t.TempDir()
	paths := [2]string{filepath.Join(dir, "older"), filepath.Join(dir, "current")}
	for _, letter := range "abcdefg" {
		log := logFile{paths: paths, limit: 6} // a new run finds the size that the last one left
		_, _ = log.Write([]byte{byte(letter), '\n'})
		log.close()
	}
	for i, want := range []string{"d\ne\nf\n", "g\n"} {
		if got, err := os.ReadFile(paths[i]); string(got) != want {
			t.Errorf("%s: got %q (%v), want %q", paths[i], got, err, want)
		}
	}
}

func TestBackoffDoublesAndIsForgiven(t *testing.T) {
	for _, c := range []struct{ previous, ranFor, want time.Duration }{
		{0, 0, firstBackoff},
		{time.Second, time.Second, 2 * time.Second},
		{8 * time.Second, time.Second, maxBackoff},
		{maxBackoff, steadyAfter, firstBackoff},
	} {
		if got := nextBackoff(c.previous, c.ranFor); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
