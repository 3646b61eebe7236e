package userdata

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	labelsFlag = "--node-labels"
	taintsFlag = "--register-with-taints"
)

// kubeletFlags has, for each flag, the configuration field that it sets and how its text becomes that field's value.
var kubeletFlags = map[string]struct {
	field string
	value func(string) any
}{
	"--max-pods":                   {"maxPods", literal},
	"--pods-per-core":              {"podsPerCore", literal},
	"--pod-max-pids":               {"podPidsLimit", literal},
	"--cluster-dns":                {"clusterDNS", list},
	"--cluster-domain":             {"clusterDomain", word},
	"--kube-reserved":              {"kubeReserved", pairs("=", word)},
	"--system-reserved":            {"systemReserved", pairs("=", word)},
	"--eviction-hard":              {"evictionHard", pairs("<", word)},
	"--eviction-soft":              {"evictionSoft", pairs("<", word)},
	"--eviction-soft-grace-period": {"evictionSoftGracePeriod", pairs("=", word)},
	"--feature-gates":              {"featureGates", pairs("=", literal)},
	"--allowed-unsafe-sysctls":     {"allowedUnsafeSysctls", list},
	"--container-log-max-size":     {"containerLogMaxSize", word},
	"--container-log-max-files":    {"containerLogMaxFiles", literal},
	"--registry-qps":               {"registryPullQPS", literal},
	"--registry-burst":             {"registryBurst", literal},
}

func word(text string) any { return text }

// literal is a number or a truth value. Anything else stays text, for its field to refuse.
func literal(text string) any {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return text
}

func list(text string) any { return items(text) }

func items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func pairs(separator string, value func(string) any) func(string) any {
	return func(text string) any {
		set := map[string]any{}
		for _, item := range items(text) {
			k, v, _ := strings.Cut(item, separator)
			set[k] = value(v)
		}
		return set
	}
}

// readFlags takes the flags as one command line, since that is how nodeadm passes them on.
func (s *Settings) readFlags(flags []string) error {
	words := strings.Fields(strings.Join(flags, " "))
	for i := 0; i < len(words); i++ {
		name, value, joined := strings.Cut(words[i], "=")
		if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			i++
			value = words[i]
		}
		if err := s.readFlag(name, strings.Trim(value, `"'`)); err != nil {
			return fmt.Errorf("reading the kubelet flag %s: %w", name, err)
		}
	}
	return nil
}

func (s *Settings) readFlag(name, value string) (err error) {
	switch flag, known := kubeletFlags[name]; {
	case name == labelsFlag:
		for _, item := range items(value) {
			key, text, _ := strings.Cut(item, "=")
			err = cmp.Or(err, s.label(key, text))
		}
	case name == taintsFlag:
		for _, item := range items(value) {
			err = cmp.Or(err, s.taint(item))
		}
	case known:
		err = s.tune(flag.field, flag.value(value))
	default:
		s.ignore("the kubelet flag %.100s", name)
	}
	return err
}

// tune sets a field that worker.Tuning has.
func (s *Settings) tune(field string, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = s.Kubelet.Set(field, text)
	}
	return err
}
