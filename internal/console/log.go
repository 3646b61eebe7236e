package console

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"strings"
)

// LogLines is how many lines of a log are shown.
const LogLines = 500

// LogSubject is a machine by its id, or a pod as namespace/name.
type LogSubject struct{ Machine, Pod string }

// Log is the end of what one program or container wrote.
type Log struct {
	Streams []string // the subject's programs or containers
	Stream  string   // the one that was asked for, or the first that is of interest
	Text    string
	Problem string // why there is no text
}

type logPage struct {
	LogSubject
	Log
	Search string
	Lines  []logLine
}

// logLine has a key that stays the same as the tail moves on, so that the reader keeps their place.
type logLine struct{ Key, Text string }

func (c console) logs(r *http.Request, p *page) (err error) {
	query := r.URL.Query()
	*p.Cluster = c.Source.Observe(r.Context(), *p.Cluster)
	l := logPage{LogSubject: LogSubject{Machine: query.Get("machine"), Pod: query.Get("pod")}, Search: query.Get("search")}
	if l.LogSubject == (LogSubject{}) {
		if len(p.Cluster.Members) == 0 {
			return nil
		}
		l.Machine = p.Cluster.Members[0].ID
	}
	l.Log, err = c.Source.Log(r.Context(), p.Cluster.ID, l.LogSubject, query.Get("stream"))
	l.Lines = lastLines(l.Text, l.Search)
	p.Logs = l
	return err
}

func lastLines(text, search string) (lines []logLine) {
	search, repeats := strings.ToLower(search), map[uint32]int{}
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, "\r\n"); strings.Contains(strings.ToLower(line), search) {
			sum := crc32.ChecksumIEEE([]byte(line))
			repeats[sum]++
			lines = append(lines, logLine{fmt.Sprintf("%x-%d", sum, repeats[sum]), line})
		}
	}
	return lines[max(0, len(lines)-LogLines):]
}
