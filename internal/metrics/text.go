package metrics

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// ContentType is the media type of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Text renders every metric in Prometheus's text format.
func Text() []byte {
	registry.Lock()
	families := slices.Clone(registry.families)
	registry.Unlock()
	slices.SortFunc(families, func(a, b *family) int { return strings.Compare(a.name, b.name) })
	var out bytes.Buffer
	for _, f := range families {
		f.write(&out)
	}
	return out.Bytes()
}

func (f *family) write(out *bytes.Buffer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.name, f.help, f.kind)
	for _, key := range slices.Sorted(maps.Keys(f.series)) {
		s, labels := f.series[key], f.pairs(key)
		if f.kind != "histogram" {
			writeSample(out, f.name, labels, s.value)
			continue
		}
		var below uint64
		for i, bound := range buckets {
			below += s.within[i]
			writeSample(out, f.name+"_bucket", append(labels, `le="`+number(bound)+`"`), float64(below))
		}
		writeSample(out, f.name+"_bucket", append(labels, `le="+Inf"`), float64(s.count))
		writeSample(out, f.name+"_sum", labels, s.value)
		writeSample(out, f.name+"_count", labels, float64(s.count))
	}
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (f *family) pairs(key string) []string {
	values := strings.Split(key, separator)
	pairs := make([]string, len(f.labels))
	for i, label := range f.labels {
		pairs[i] = label + `="` + escaper.Replace(values[i]) + `"`
	}
	return pairs
}

func writeSample(out *bytes.Buffer, name string, labels []string, value float64) {
	out.WriteString(name)
	if len(labels) > 0 {
		out.WriteString("{" + strings.Join(labels, ",") + "}")
	}
	out.WriteString(" " + number(value) + "\n")
}

func number(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
