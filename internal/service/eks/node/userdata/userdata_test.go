package userdata_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/service/eks/node/userdata"
)

const header = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"

func nodeConfig(spec string) string { return "---\n" + header + "spec: " + spec + "\n" }

func document(parts ...string) string {
	return "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n\n--B\n" + strings.Join(parts, "\n--B\n") + "\n--B--\n"
}

func configPart(spec string) string {
	return "Content-Type: application/node.eks.aws\n\n" + nodeConfig(spec)
}

func compressed(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func parse(t *testing.T, text string) userdata.Settings {
	t.Helper()
	s, err := userdata.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return s
}

func summary(s userdata.Settings) string {
	var taints []string
	for _, t := range s.Taints {
		taints = append(taints, t.ToString())
	}
	return fmt.Sprint(s.Cluster.Name, " ", s.Labels, taints, s.Kubelet.MaxPods, s.Kubelet.ClusterDNS, s.Kubelet.EvictionHard, s.Ignored)
}

// The Terraform module writes these shapes: the cloudinit provider's MIME, with mixed line ends, and TOML with quoted keys.
func TestTerraformsUserData(t *testing.T) {
	cloudinit := func(specs ...string) string {
		text := "Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\r\n"
		for _, spec := range specs {
			text += "\r\n--B\r\nContent-Transfer-Encoding: 7bit\r\nContent-Type: application/node.eks.aws\r\nMime-Version: 1.0\r\n\r\n" + nodeConfig(spec)
		}
		return text + "\r\n--B--\r\n"
	}
	const (
		grace = "{kubelet: {config: {shutdownGracePeriod: 30s}}}"
		joins = "{cluster: {name: demo, apiServerEndpoint: 'https://localhost:9000', certificateAuthority: UEVN, cidr: 172.20.0.0/16}}"
		extra = "# One \"comment\",\n# and another.\n[settings.host-containers.admin]\nenabled = false\n\n# More.\n[settings.kernel]\nlockdown = \"integrity\"\n"
		keys  = `[settings.kubernetes]
"cluster-name" = "demo"
"api-server" = "https://localhost:9000"
"cluster-certificate" = "UEVN"
"cluster-dns-ip" = ["172.20.0.10"]
`
		linuxIgnores  = "[spec.kubelet.config.shutdownGracePeriod]"
		rocketIgnores = "[settings.host-containers.admin.enabled settings.kernel.lockdown]"
	)
	target := userdata.Cluster{Name: "demo", Endpoint: "https://localhost:9000", CA: []byte("PEM")}
	managed := func(own string, bottlerocket bool) string {
		merged, err := userdata.Merge([]byte(own), bottlerocket, target, userdata.Registration{Labels: map[string]string{"a.test/b": "c"}})
		if err != nil {
			t.Fatal(err)
		}
		return string(merged)
	}
	for text, want := range map[string]string{
		cloudinit(grace, joins):          "demo map[] [] 0 [] map[] " + linuxIgnores,
		managed(cloudinit(grace), false): "demo map[a.test/b:c] [] 0 [] map[] " + linuxIgnores,
		keys + extra:                     "demo map[] [] 0 [172.20.0.10] map[] " + rocketIgnores,
		managed(extra, true):             "demo map[a.test/b:c] [] 0 [] map[] " + rocketIgnores,
	} {
		if s := parse(t, text); summary(s) != want || s.Cluster.Endpoint != target.Endpoint || !bytes.Equal(s.Cluster.CA, target.CA) {
			t.Errorf("got %s and %+v, want %s, from:\n%s", summary(s), s.Cluster, want, text)
		}
	}
}

func TestEveryFormSaysTheSame(t *testing.T) {
	const (
		cluster = `{cluster: {name: demo}, containerd: {config: ""}, kubelet: {config: {maxPods: 5, clusterDNS: [10.0.0.2]}, flags: ["--node-labels=a=1"]}}`
		kubelet = `{kubelet: {config: {maxPods: 9}, flags: ["--register-with-taints gpu=yes:NoSchedule --eviction-hard=memory.available<5%"]}}`
		want    = "demo map[a:1] [gpu=yes:NoSchedule] 9 [10.0.0.2] map[memory.available:5%] []"
	)
	encoded := "Content-Type: application/node.eks.aws\nContent-Transfer-Encoding: base64\n\n" + base64.StdEncoding.EncodeToString([]byte(compressed(nodeConfig(kubelet))))
	for name, text := range map[string]string{
		"MIME":            document(configPart(cluster), configPart(kubelet)),
		"an encoded part": document(configPart(cluster), encoded),
		"YAML":            nodeConfig(cluster) + nodeConfig(kubelet),
		"TOML": "# ours\n[settings.kubernetes]\n\"cluster-name\" = \"demo\"\nmax-pods = 9\ncluster-dns-ip = \"10.0.0.2\"\n" +
			"node-labels = {a = \"1\"}\nnode-taints.gpu = [\"yes:NoSchedule\"]\neviction-hard.\"memory.available\" = \"5%\"\n",
	} {
		for _, variant := range []string{text, compressed(text), "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := summary(parse(t, variant)); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	for text, want := range map[string][]string{
		"#!/bin/bash\necho\n": {"part 1 (text/x-shellscript)"},
		document("Content-Type: text/cloud-config\nContent-Disposition: attachment; filename=\"a.cfg\"\n\nx: y",
			configPart(`{instance: {localStorage: {strategy: RAID0}}, kubelet: {flags: [--root-dir=/x], config: {shutdownGracePeriod: 30s, evictionHard: {nodefs.available: 10%}}}}`)): {
			`part 1 (text/cloud-config, "a.cfg")`, "spec.kubelet.config.shutdownGracePeriod", "spec.instance", "the kubelet flag --root-dir", "the eviction signal nodefs.available",
		},
		"[settings.host-containers.admin]\nenabled = false\n[settings.kernel]\nlockdown = \"integrity\"\n[settings.kubernetes]\nstandalone-mode = true\n": {
			"settings.kubernetes.standalone-mode", "settings.host-containers.admin.enabled", "settings.kernel.lockdown",
		},
	} {
		if diff := cmp.Diff(want, parse(t, text).Ignored); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMalformedUserDataIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"EOF":                  strings.TrimSuffix(document(configPart("{}")), "--B--\n"),
		`"Pod"`:                strings.Replace(document(configPart("{}")), "kind: NodeConfig", "kind: Pod", 1),
		"maxPods cannot be":    nodeConfig("{kubelet: {config: {maxPods: -1}}}"),
		"flag --max-pods":      nodeConfig("{kubelet: {flags: [--max-pods=many]}}"),
		`"gpu:Never"`:          nodeConfig(`{kubelet: {flags: ["--register-with-taints=gpu:Never"]}}`),
		`the label "a b"`:      "[settings.kubernetes.node-labels]\n\"a b\" = \"c\"\n",
		"line 2":               "[settings.kubernetes]\ncluster-name = demo\n",
		"cluster-name: 1 is":   "[settings.kubernetes]\ncluster-name = 1\n",
		"which is no CIDR":     nodeConfig("{cluster: {cidr: ten}}"),
		"expands to more":      compressed(strings.Repeat("#", 2<<20)),
		"expanding its gzip":   compressed(header)[:20],
		"NodeConfig in part 1": header + "spec: [",
	} {
		if _, err := userdata.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %s", err, want)
		}
	}
}

func TestMergeKeepsTheUsersAndAddsTheClusters(t *testing.T) {
	// YAML would read this name as a number.
	cl := userdata.Cluster{Name: "0123", Endpoint: "https://api", CA: []byte("ca"), ServiceCIDR: netip.MustParsePrefix("172.20.0.0/16")}
	r := userdata.Registration{Labels: map[string]string{"a/b": "eks"}, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}}
	for _, c := range []struct {
		own          string
		bottlerocket bool
		starts, want string
	}{
		{"", false, "MIME", "map[a/b:eks] [gpu:NoSchedule] 0 [] map[] []"},
		{"", true, "[settings", "map[a/b:eks] [gpu:NoSchedule] 0 [] map[] []"},
		{"#!/bin/sh\ncat <<E\n--//\nE\n", false, "MIME", "map[a/b:eks] [gpu:NoSchedule] 0 [] map[] [part 1 (text/x-shellscript)]"},
		{compressed(document(configPart(`{kubelet: {config: {maxPods: 7}, flags: ["--node-labels=a/b=own,c=d"]}}`))), false, "MIME", "map[a/b:eks c:d] [gpu:NoSchedule] 7 [] map[] []"},
		{"[settings.kernel]\nlockdown = \"none\"\n[settings.kubernetes.node-labels]\nc = \"d\"\n", true, "[settings", "map[a/b:eks c:d] [gpu:NoSchedule] 0 [] map[] [settings.kernel.lockdown]"},
	} {
		merged, err := userdata.Merge([]byte(c.own), c.bottlerocket, cl, r)
		s := parse(t, string(merged))
		if err != nil || !bytes.HasPrefix(merged, []byte(c.starts)) || summary(s) != "0123 "+c.want || string(s.Cluster.CA) != "ca" || s.Cluster.Endpoint != cl.Endpoint {
			t.Errorf("%q gives %s, %v, from\n%s", c.own, summary(s), err, merged)
		}
	}
}
