package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/operator"
)

const (
	serverLogLines  = 60
	programLogLines = 12
)

// succeeded matches the lines of requests that would push what went wrong out of a log's last lines.
var succeeded = regexp.MustCompile(`(?m)^.* code=OK .*\n`)

// diagnoseFailure shows what the server and the machines last said, if the test has failed.
func (s *Server) diagnoseFailure() {
	if !s.t.Failed() {
		return
	}
	for i, p := range s.processes {
		s.t.Logf("server %d:\n%s", i+1, lastLines(succeeded.ReplaceAllString(p.Stderr(), ""), serverLogLines))
	}
	if log, err := os.ReadFile(filepath.Join(s.DataDir, "server.log")); err == nil {
		s.t.Logf("detached server:\n%s", lastLines(succeeded.ReplaceAllString(string(log), ""), serverLogLines))
	}
	status := s.Command("slipway", "status").Try()
	s.t.Logf("status:\n%s%s", status.Stdout, status.Stderr)

	var machines []operator.Machine
	_ = json.Unmarshal([]byte(s.Command("slipway", "machine", "list", "--json").Try().Stdout), &machines) // none without a server
	for _, m := range machines {
		var text strings.Builder
		for section := range strings.SplitSeq("\n"+s.Command("slipway", "machine", "logs", m.ID).Try().Stdout, "\n==> ") {
			heading, log, _ := strings.Cut(section, " <==")
			if heading != "" {
				text.WriteString("--- " + heading + "\n" + lastLines(log, programLogLines) + "\n")
			}
		}
		s.t.Logf("machine %+v:\n%s", m, text.String())
	}
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	lines = lines[max(0, len(lines)-n):]
	for i, line := range lines {
		lines[i] = line[:min(len(line), 400)]
	}
	return strings.Join(lines, "\n")
}
