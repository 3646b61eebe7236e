package netpolicy

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const cluster = `
namespaces:
  - metadata: {name: shop}
  - metadata: {name: ops, labels: {team: ops}}
pods:
  - metadata: {namespace: shop, name: db, labels: {app: db}}
    spec: {nodeName: here, containers: [{ports: [{name: sql, containerPort: 5432, protocol: TCP}]}]}
    status: {podIP: 10.0.0.1}
  - metadata: {namespace: shop, name: db-elsewhere, labels: {app: db}}
    spec: {nodeName: there, containers: [{ports: [{name: sql, containerPort: 3306, protocol: TCP}]}]}
    status: {podIP: 10.0.0.2}
  - {metadata: {namespace: shop, name: web, labels: {app: web}}, spec: {nodeName: here}, status: {podIP: 10.0.0.3}}
  - {metadata: {namespace: ops, name: web, labels: {app: web}}, spec: {nodeName: here}, status: {podIP: 10.0.0.4}}
  - {metadata: {namespace: shop, name: done, labels: {app: web}}, spec: {nodeName: here}, status: {podIP: 10.0.0.5, phase: Succeeded}}
  - {metadata: {namespace: shop, name: host, labels: {app: web}}, spec: {nodeName: here, hostNetwork: true}, status: {podIP: 10.0.0.9}}
policies:
  - metadata: {namespace: shop, name: "x; flush ruleset"}
    spec: `

func TestRules(t *testing.T) {
	const db, web = `podSelector: {matchLabels: {app: db}}`, `podSelector: {matchLabels: {app: web}}`
	const dropDB, dropWeb = "ip daddr { 10.0.0.1 } drop", "ip saddr { 10.0.0.3 } drop"
	for spec, want := range map[string][]string{
		`podSelector: {}, policyTypes: [Ingress, Egress]`:                                                      {"ip saddr { 10.0.0.1, 10.0.0.3 } drop", "ip daddr { 10.0.0.1, 10.0.0.3 } drop"},
		`podSelector: {matchLabels: {app: none}}, policyTypes: [Ingress]`:                                      nil,
		db + `, policyTypes: [Ingress], ingress: [{}]`:                                                         {"ip daddr { 10.0.0.1 } return", dropDB},
		db + `, policyTypes: [Ingress], ingress: [{from: [{` + web + `}]}]`:                                    {"ip daddr { 10.0.0.1 } ip saddr { 10.0.0.3 } return", dropDB},
		db + `, policyTypes: [Ingress], ingress: [{from: [{ipBlock: {cidr: "::/0"}}]}]`:                        {dropDB},
		db + `, policyTypes: [Ingress], ingress: [{from: [{namespaceSelector: {matchLabels: {team: none}}}]}]`: {dropDB},
		db + `, policyTypes: [Ingress], ingress: [{from: [{namespaceSelector: {matchLabels: {team: ops}}}], ports: [{port: sql}, {port: missing}, {protocol: UDP}]}]`: {
			"ip daddr { 10.0.0.1 } ip saddr { 10.0.0.4 } meta l4proto tcp ip daddr { 10.0.0.1 } th dport 5432 return",
			"ip daddr { 10.0.0.1 } ip saddr { 10.0.0.4 } meta l4proto udp return", dropDB,
		},
		web + `, policyTypes: [Egress], egress: [{to: [{` + db + `}], ports: [{port: sql}]}]`: {
			"ip saddr { 10.0.0.3 } ip daddr { 10.0.0.1, 10.0.0.2 } meta l4proto tcp ip daddr { 10.0.0.1 } th dport 5432 return",
			"ip saddr { 10.0.0.3 } ip daddr { 10.0.0.1, 10.0.0.2 } meta l4proto tcp ip daddr { 10.0.0.2 } th dport 3306 return", dropWeb,
		},
		web + `, policyTypes: [Egress], egress: [{to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.7/8]}}], ports: [{port: 80, endPort: 90}]}]`: {
			"ip saddr { 10.0.0.3 } ct original ip daddr 0.0.0.0/0 ct original ip daddr != 10.0.0.0/8 meta l4proto tcp ct original proto-dst 80-90 return", dropWeb,
		},
	} {
		var c Cluster
		if err := yaml.Unmarshal([]byte(cluster+"{"+spec+"}"), &c); err != nil {
			t.Fatal(err)
		}
		text := Compile(Node{"here", netip.MustParseAddr("10.0.0.9")}, c)
		var got []string
		for line := range strings.SplitSeq(text, "\n") {
			if strings.HasSuffix(line, " return") || strings.HasSuffix(line, " drop") {
				got = append(got, line)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", spec, diff)
		}
		if err := apply(t.Context(), text); err != nil {
			t.Errorf("%s: %v", spec, err)
		}
	}
}
