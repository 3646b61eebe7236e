package guest

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

const maxLastLine = 1024

var (
	// A Go program's reason for dying is followed by a stack dump, and a bad flag by the usage text.
	crashLine   = regexp.MustCompile(`^(panic|fatal error): `)
	trailerLine = regexp.MustCompile(`^(goroutine \d+ .*:$|[Uu]sage( of .*)?:)`)
	// messageLine shows that such a trailer is over: an error, or a line of klog, zap or logrus.
	messageLine = regexp.MustCompile(`^(Error: |[IWEF]\d{4} |\{"|time=)`)
)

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
	case crashLine.MatchString(line):
		w.line, w.inTrailer = line, true
	case trailerLine.MatchString(line) && w.line != "":
		w.inTrailer = true
	case !w.inTrailer || messageLine.MatchString(line):
		w.line, w.inTrailer = line, false
	}
}

func (w *lastWords) diagnosis() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endLine()
	return strings.ToValidUTF8(strings.TrimSpace(w.line), "")
}
