package controllog

import (
	"bytes"
	"time"
)

// record is one line of a log, without its end.
type record struct {
	at   time.Time
	line []byte
}

// parseRecords splits a chunk. A line with no time, such as one of a stack trace, has that of the line before.
func parseRecords(chunk []byte, timeOf func(line []byte, now time.Time) (time.Time, bool), previous, now time.Time) (records []record) {
	if previous.IsZero() {
		previous = now
	}
	for line := range bytes.Lines(chunk) {
		if line = bytes.TrimSuffix(line, []byte("\n")); len(line) == 0 {
			continue
		}
		if at, ok := timeOf(line, now); ok {
			previous = at
		}
		records = append(records, record{previous, line})
	}
	return records
}

// auditTime takes the last such member, as the request's body comes before the event's own.
func auditTime(line []byte, _ time.Time) (time.Time, bool) {
	const member = `"stageTimestamp":"`
	i := bytes.LastIndex(line, []byte(member))
	if i < 0 {
		return time.Time{}, false
	}
	text, _, _ := bytes.Cut(line[i+len(member):], []byte(`"`))
	at, err := time.Parse(time.RFC3339Nano, string(text))
	return at, err == nil
}

// klogTime reads a header such as "I1225 15:04:05.000000", which is in UTC and has no year.
func klogTime(line []byte, now time.Time) (time.Time, bool) {
	const layout = "0102 15:04:05.000000"
	if len(line) <= len(layout) || bytes.IndexByte([]byte("IWEF"), line[0]) < 0 {
		return time.Time{}, false
	}
	at, err := time.Parse(layout, string(line[1:1+len(layout)]))
	// The member's clock may be a little ahead, even across midnight at the end of a year.
	latest := now.UTC().Add(24 * time.Hour)
	year := latest.Year()
	if at.AddDate(year, 0, 0).After(latest) {
		year--
	}
	return at.AddDate(year, 0, 0), err == nil
}
