package node

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

var sampleRegistration = Registration{
	Labels: map[string]string{"example.com/team": "web", "empty": ""},
	Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}, {Key: "a/b", Value: "c", Effect: corev1.TaintEffectNoExecute}},
}

func sampleUserData(t *testing.T) string {
	t.Helper()
	// YAML would read this name as a number.
	userData, err := UserData(cluster.Cluster{Name: "0123", CACertificate: []byte("ca")}, sampleRegistration)
	if err != nil {
		t.Fatal(err)
	}
	return string(userData)
}

func TestUserDataIsReadBack(t *testing.T) {
	clean := sampleUserData(t)
	for _, userData := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		config, registration, err := parseUserData([]byte(userData))
		if diff := cmp.Diff(sampleRegistration, registration); err != nil || diff != "" || config.Spec.Cluster.Name != "0123" {
			t.Errorf("got the cluster %q, %v, and the difference %s", config.Spec.Cluster.Name, err, diff)
		}
	}
}

func TestUserDataThatWouldBeIgnoredIsRefused(t *testing.T) {
	good := sampleUserData(t)
	changed := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	for want, userData := range map[string]string{
		"not a MIME multipart": "#!/bin/bash\necho hello\n",
		"not multipart/mixed":  changed("multipart/mixed", "text/plain"),
		"text/x-shellscript":   changed("--//--", "--//\nContent-Type: text/x-shellscript\n\necho\n--//--"),
		"2 parts":              changed("--//--", "--//\nContent-Type: application/node.eks.aws\n\n{}\n--//--"),
		"EOF":                  changed("--//--\n", ""),
		`field "containerd"`:   changed("spec:\n", "spec:\n  containerd: {}\n"),
		`"Pod"`:                changed("kind: NodeConfig", "kind: Pod"),
		"flag --max-pods":      changed("--node-labels", "--max-pods"),
		`"gpu:Never"`:          changed("NoSchedule", "Never"),
	} {
		if _, _, err := parseUserData([]byte(userData)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %s", err, want)
		}
	}
}
