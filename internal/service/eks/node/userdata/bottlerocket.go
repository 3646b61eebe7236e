package userdata

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// table is a TOML table.
type table = map[string]any

// tomlStart matches comments and then Bottlerocket's first table or key.
var tomlStart = regexp.MustCompile(`\A(?:\s*#.*\n)*\s*(?:\[\[?\s*"?settings\b|"?settings"?\s*[.=])`)

func isTOML(text []byte) bool { return !strings.HasPrefix(string(text), "#!") && tomlStart.Match(text) }

// bottlerocketFields has the kubelet's configuration field for each key of settings.kubernetes that is just that.
var bottlerocketFields = map[string]string{
	"max-pods": "maxPods", "pod-pids-limit": "podPidsLimit", "cluster-domain": "clusterDomain",
	"kube-reserved": "kubeReserved", "system-reserved": "systemReserved",
	"eviction-hard": "evictionHard", "eviction-soft": "evictionSoft",
	"eviction-soft-grace-period": "evictionSoftGracePeriod", "eviction-max-pod-grace-period": "evictionMaxPodGracePeriod",
	"allowed-unsafe-sysctls": "allowedUnsafeSysctls", "seccomp-default": "seccompDefault", "cpu-cfs-quota-enforced": "cpuCFSQuota",
	"container-log-max-size": "containerLogMaxSize", "container-log-max-files": "containerLogMaxFiles",
	"registry-qps": "registryPullQPS", "registry-burst": "registryBurst", "event-qps": "eventRecordQPS", "event-burst": "eventBurst",
	"kube-api-qps": "kubeAPIQPS", "kube-api-burst": "kubeAPIBurst",
}

func decodeTOML(text []byte) (root table, err error) {
	if len(text) > maxConfig {
		return nil, errLargeConfig
	}
	root = table{}
	err = toml.Unmarshal(text, &root)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if err == nil && tooDeep(root, 0) {
		return nil, errDeepConfig
	}
	return root, err
}

func (s *Settings) readBottlerocket(text []byte) error {
	root, err := decodeTOML(text)
	if err != nil {
		return fmt.Errorf("reading its TOML: %w", err)
	}
	settings, _ := root["settings"].(table)
	if kubernetes, ok := settings["kubernetes"].(table); ok {
		delete(settings, "kubernetes")
		for _, key := range slices.Sorted(maps.Keys(kubernetes)) {
			if err := s.readKubernetesKey(key, kubernetes[key]); err != nil {
				return fmt.Errorf("reading settings.kubernetes.%.100s: %w", key, err)
			}
		}
	}
	s.ignoreAll("", root)
	return nil
}

func (s *Settings) ignoreAll(path string, value any) {
	t, isTable := value.(table)
	if !isTable {
		s.ignore("%.200s", path)
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		s.ignoreAll(strings.TrimPrefix(path+"."+key, "."), t[key])
	}
}

func (s *Settings) readKubernetesKey(key string, value any) (err error) {
	switch key {
	case "cluster-name":
		s.Cluster.Name, err = textOf(value)
	case "api-server":
		s.Cluster.Endpoint, err = textOf(value)
	case "cluster-certificate":
		var text string
		if text, err = textOf(value); err == nil {
			s.Cluster.CA, err = base64.StdEncoding.DecodeString(text)
		}
	case "cluster-dns-ip":
		err = s.tune("clusterDNS", oneOrMany(value))
	case "node-labels":
		err = eachText(value, s.label)
	case "node-taints":
		err = eachText(value, func(key, valueAndEffect string) error { return s.taint(key + "=" + valueAndEffect) })
	default:
		if field, known := bottlerocketFields[key]; known {
			return s.tune(field, value)
		}
		s.ignoreAll("settings.kubernetes."+key, value)
	}
	return err
}

func textOf(value any) (string, error) {
	text, ok := value.(string)
	if !ok {
		return "", fmt.Errorf("%.100s is not a string", fmt.Sprint(value))
	}
	return text, nil
}

func oneOrMany(value any) []any {
	if many, ok := value.([]any); ok {
		return many
	}
	return []any{value}
}

// eachText visits a table whose values are strings, or lists of them.
func eachText(value any, visit func(key, text string) error) error {
	t, ok := value.(table)
	if !ok {
		return errors.New("it is not a table")
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		for _, item := range oneOrMany(t[key]) {
			text, err := textOf(item)
			if err := cmp.Or(err, visit(key, text)); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeBottlerocket lets the user's keys win, as EKS does.
func mergeBottlerocket(own []byte, cl Cluster, r Registration) ([]byte, error) {
	root, err := decodeTOML(own)
	if err != nil {
		return nil, err
	}
	labels, taints := table{}, table{}
	for key, value := range r.Labels {
		labels[key] = value
	}
	for _, t := range r.Taints {
		effects, _ := taints[t.Key].([]string)
		taints[t.Key] = append(effects, t.Value+":"+string(t.Effect))
	}
	fillIn(root, table{"settings": table{"kubernetes": table{
		"cluster-name": cl.Name, "api-server": cl.Endpoint, "cluster-certificate": base64.StdEncoding.EncodeToString(cl.CA),
		"node-labels": labels, "node-taints": taints,
	}}})
	settings, _ := root["settings"].(table)
	if _, ok := settings["kubernetes"].(table); !ok {
		return nil, errors.New("settings and settings.kubernetes must be tables")
	}
	return encodeTOML(root)
}

// encodeTOML writes settings first, by which the text is known for TOML, even if another key sorts before it.
func encodeTOML(root table) ([]byte, error) {
	if text, err := toml.Marshal(root); err != nil || isTOML(text) {
		return text, err
	}
	var text bytes.Buffer
	err := toml.NewEncoder(&text).SetTablesInline(true).Encode(table{"settings": root["settings"]})
	delete(root, "settings")
	err = errors.Join(err, toml.NewEncoder(&text).Encode(root))
	return text.Bytes(), err
}

func fillIn(t, defaults table) {
	for key, value := range defaults {
		inner, bothTables := t[key].(table)
		if more, ok := value.(table); ok && bothTables {
			fillIn(inner, more)
		} else if t[key] == nil {
			t[key] = value
		}
	}
}
