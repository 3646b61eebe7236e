package userdata_test

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/eks/node/userdata"
)

// FuzzMerge checks that what a node group accepts, its nodes can read, with the user's settings and the group's label.
func FuzzMerge(f *testing.F) {
	const kubelet = `{kubelet: {config: {maxPods: 9, evictionHard: {memory.available: 5%}}, flags: ["--register-with-taints a=b:NoSchedule --node-labels='c=d' --max-pods=3"]}}`
	for _, seed := range []string{
		"[settings.a]\nb = 1\n[[T]]", "settings.a = 1\nb = 2", "settings = 1", "[settings]\nkubernetes = 1",
		"", "#!/bin/sh\n--//\n", nodeConfig(kubelet), compressed(nodeConfig(kubelet)), nodeConfig("{cluster: &c {name: a, cidr: 10.0.0.0/16}, x: *c}"),
		document(configPart(kubelet), "Content-Type: text/cloud-config\nContent-Transfer-Encoding: base64\nContent-Disposition: attachment; filename=a\n\nYQ=="),
		"[settings.kubernetes]\nmax-pods = 9\ncluster-dns-ip = [\"10.0.0.2\"]\nnode-labels = {a = \"1\"}\nnode-taints.b = [\"c:NoSchedule\"]\n[[settings.d]]\ne = 1979-05-27\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, own []byte) {
		before, err := userdata.Parse(own)
		if err != nil {
			return
		}
		merged, err := userdata.Merge(own, false, userdata.Cluster{Name: "demo"}, userdata.Registration{Labels: map[string]string{"group.test/name": "blue"}})
		if err != nil {
			return
		}
		after, err := userdata.Parse(merged)
		if err != nil && strings.Contains(err.Error(), "longer than") {
			return // what was added took it past the limit
		}
		if err != nil || after.Cluster.Name == "" || after.Labels["group.test/name"] == "" || after.Kubelet.MaxPods != before.Kubelet.MaxPods || len(after.Taints) != len(before.Taints) {
			t.Errorf("%q said %s, and as %q says %s, %v", own, summary(before), merged, summary(after), err)
		}
	})
}

func TestSettingsHaveBounds(t *testing.T) {
	for text, want := range map[string]string{
		"settings" + strings.Repeat(".a", 40_000) + "=1":                                    "longer than 65536",
		"settings" + strings.Repeat(".a", 40) + "=1":                                        "nested more than 32",
		nodeConfig(strings.Repeat("[", 40) + strings.Repeat("]", 40)):                       "nested more than 32",
		nodeConfig("{a: &a " + strings.Repeat("a", 40_000) + ", b: *a}"):                    "longer than 65536",
		"Content-Type: multipart/mixed; boundary=B\n\n" + strings.Repeat("--B\n\na\n", 200): "100 MIME parts",
	} {
		if _, err := userdata.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}
