package guest

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

const maxLastLine = 1024

// lastWords watches a program's output for the line that best says why it ended.
type lastWords struct {
	mu        sync.Mutex
	partial   []byte
	line      string
	inTrailer bool
}

func (w *lastWords) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for piece := range bytes.Lines(p) {
		w.partial = append(w.partial, piece[:min(len(piece), maxLastLine-len(w.partial))]...)
		if piece[len(piece)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *lastWords) endLine() {
	line := strings.TrimRight(string(w.partial), " \t\r\n")
	w.partial = w.partial[:0]
	switch {
	case line == "":
	case isCrash(line):
		w.line, w.inTrailer = line, true
	case startsTrailer(line) && w.line != "":
		w.inTrailer = true
	case !w.inTrailer || isMessage(line):
		w.line, w.inTrailer = line, false
	}
}

func (w *lastWords) diagnosis() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endLine()
	return strings.ToValidUTF8(strings.TrimSpace(w.line), "")
}

func isCrash(line string) bool { return hasAnyPrefix(line, "panic: ", "fatal error: ") }

// startsTrailer finds the stack dump after a Go program's reason for dying, and the usage text after a bad flag.
func startsTrailer(line string) bool {
	if rest, ok := strings.CutPrefix(line, "goroutine "); ok {
		return leadingNumber(rest) != "" && strings.HasSuffix(line, ":")
	}
	return hasAnyPrefix(line, "Usage:", "usage:") || hasAnyPrefix(line, "Usage of ", "usage of ") && strings.Contains(line, ":")
}

// isMessage shows that such a trailer is over: an error, or a line of klog, zap or logrus.
func isMessage(line string) bool {
	return hasAnyPrefix(line, "Error: ", `{"`, "time=") || hasAnyPrefix(line, "I", "W", "E", "F") && len(leadingNumber(line[1:])) == len("MMDD")
}

// leadingNumber returns the first of several words, if it is all digits.
func leadingNumber(text string) string {
	if word, _, more := strings.Cut(text, " "); more && strings.Trim(word, "0123456789") == "" {
		return word
	}
	return ""
}

func hasAnyPrefix(line string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}
