package e2e

import (
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/slipway-k8s/slipway/test/harness"
)

// policyRow is a line of the EKS User Guide's tables: the least of View, Edit and Admin that may
// read the resources, and the least that may write them. "" is none of them.
type policyRow struct{ reader, writer, group, resources string }

var policyRows = []policyRow{
	{"View", "", "", `bindings endpoints limitranges namespaces namespaces/status persistentvolumeclaims/status pods/log pods/status
		replicationcontrollers/status resourcequotas resourcequotas/status services/status`},
	{"View", "Edit", "", "configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale serviceaccounts services"},
	{"Edit", "Edit", "", "secrets pods/attach pods/exec pods/portforward pods/proxy services/proxy"},
	{"View", "", "apps", "controllerrevisions daemonsets/status deployments/status replicasets/status statefulsets/status"},
	{"View", "Edit", "apps", "daemonsets deployments deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale"},
	{"", "Edit", "apps", "deployments/rollback"},
	{"View", "Edit", "autoscaling", "horizontalpodautoscalers"},
	{"View", "", "autoscaling", "horizontalpodautoscalers/status"},
	{"View", "Edit", "batch", "cronjobs jobs"},
	{"View", "", "batch", "cronjobs/status jobs/status"},
	{"View", "", "discovery.k8s.io", "endpointslices"},
	{"View", "Edit", "extensions", "daemonsets deployments deployments/scale ingresses networkpolicies replicasets replicasets/scale replicationcontrollers/scale"},
	{"View", "", "extensions", "daemonsets/status deployments/status ingresses/status replicasets/status"},
	{"", "Edit", "extensions", "deployments/rollback"},
	{"View", "Edit", "networking.k8s.io", "ingresses networkpolicies"},
	{"View", "", "networking.k8s.io", "ingresses/status"},
	{"View", "Edit", "policy", "poddisruptionbudgets"},
	{"View", "", "policy", "poddisruptionbudgets/status"},
	{"Admin", "Admin", "rbac.authorization.k8s.io", "roles rolebindings"},
	{"", "", "", "nodes persistentvolumes pods/eviction pods/ephemeralcontainers serviceaccounts/token"},
	{"", "", "coordination.k8s.io", "leases"},
	{"", "", "rbac.authorization.k8s.io", "clusterroles clusterrolebindings"},
	{"", "", "example.com", "widgets"},
}

// policyCase is a request, and the least of View, Edit and Admin that allows it.
type policyCase struct{ least, verb, group, resource string }

var policyReadVerbs = []string{"get", "list", "watch"}

func policyCases() []policyCase {
	cases := []policyCase{
		{"Edit", "impersonate", "", "serviceaccounts"},
		{"", "impersonate", "", "users"},
		{"Admin", "create", "authorization.k8s.io", "localsubjectaccessreviews"},
		{"", "create", "authorization.k8s.io", "subjectaccessreviews"},
		{"", "escalate", "rbac.authorization.k8s.io", "roles"},
		{"", "bind", "rbac.authorization.k8s.io", "roles"},
	}
	for _, row := range policyRows {
		for resource := range strings.FieldsSeq(row.resources) {
			for _, verb := range policyReadVerbs {
				cases = append(cases, policyCase{row.reader, verb, row.group, resource})
			}
			for _, verb := range []string{"create", "delete", "deletecollection", "patch", "update"} {
				cases = append(cases, policyCase{row.writer, verb, row.group, resource})
			}
		}
	}
	return cases
}

func (c policyCase) allowedBy(policy string) bool {
	switch policy {
	case "ClusterAdmin":
		return true
	case "AdminView":
		return slices.Contains(policyReadVerbs, c.verb)
	}
	ladder := []string{"View", "Edit", "Admin"}
	return c.least != "" && slices.Index(ladder, c.least) <= slices.Index(ladder, policy)
}

// everyRuleOfThePolicies puts thousands of questions straight to the API server, and a few of them through kubectl too.
func everyRuleOfThePolicies(l accessLab) {
	for _, policy := range []string{"View", "AdminView", "Edit", "Admin", "ClusterAdmin"} {
		arn, holder := l.user("holder-of-" + policy)
		l.admit(arn)
		l.grant(arn, policy)
		comparePolicyCases(holder, policy)
		for question, want := range map[string]bool{
			"get pods --subresource=log": true,
			"get secrets":                policy != "View",
			"patch deployments.apps":     !strings.HasSuffix(policy, "View"),
			"create rolebindings":        strings.HasSuffix(policy, "Admin"),
			"get /metrics":               policy == "ClusterAdmin",
		} {
			result := holder.kubectl(strings.Fields("auth can-i " + question)...).Try()
			if answer := map[bool]string{true: "yes", false: "no"}[want]; !strings.HasPrefix(result.Stdout, answer) {
				l.t.Errorf("with %s, can-i %s: %+v", policy, question, result)
			}
		}
		if listed := holder.kubectl("auth", "can-i", "--list").Must(); strings.Contains(listed, "pods") || strings.Contains(listed, "*.*") {
			l.t.Errorf("%s shows in can-i --list:\n%s", policy, listed)
		}
	}
}

func comparePolicyCases(holder bearer, policy string) {
	var group errgroup.Group
	group.SetLimit(32)
	for _, c := range policyCases() {
		// The two policies whose one rule has wildcards for resources need no second look at each subresource.
		resource, subresource, _ := strings.Cut(c.resource, "/")
		if (policy == "AdminView" || policy == "ClusterAdmin") && subresource != "" && resource != "pods" {
			continue
		}
		group.Go(func() error {
			got, err := holder.can(authorizationv1.ResourceAttributes{Verb: c.verb, Group: c.group, Resource: resource, Subresource: subresource, Namespace: "team-a"})
			if err == nil && got != c.allowedBy(policy) {
				holder.lab.t.Errorf("%s allows %+v: %t", policy, c, got)
			}
			return err
		})
	}
	harness.Check(holder.lab.t, group.Wait())
}

func aViewerOfSomeNamespaces(l accessLab) {
	role := l.Role("viewer", trustingAccount(l.account()))
	l.admit(role)
	l.grant(role, "View", "team-*")
	keys := l.assume(l.assumer(l.Keys(), "viewers-user"), role)
	viewer := l.as(keys)
	if who := viewer.kubectl("auth", "whoami").Must(); !strings.Contains(who, ":assumed-role/viewer/pat-example.com") {
		l.t.Errorf("the viewer is:\n%s", who)
	}
	viewer.kubectl("get", "pods", "-n", "team-a").Must()
	viewer.reads("/api/v1/namespaces/team-not-made-yet/pods")
	viewer.forbidden("/api/v1/pods")
	viewer.forbidden("/api/v1/namespaces/team-a")

	viewer.kubectl("get", "nodes").MustFail("Forbidden", "slipway why")
	l.why("assumed-role/viewer/pat@example.com may not list nodes at cluster scope", "AmazonEKSAdminViewPolicy --access-scope type=cluster")

	viewer.kubectl("get", "pods", "-n", "default").MustFail("Forbidden")
	said := l.why(`may not list pods in the namespace "default"`, `its scope is the namespaces ["team-*"]`)
	if strings.Contains(said, keys.SecretAccessKey) || strings.Contains(said, keys.SessionToken) {
		l.t.Errorf("the explanation holds a secret")
	}
	l.follow(said, "aws")
	viewer.reads("/api/v1/namespaces/default/pods")
	viewer.reads(teamAPods)

	viewer.kubectl("get", "secrets", "-n", "team-a").MustFail("Forbidden")
	l.follow(l.why("may not list secrets", "AmazonEKSViewPolicy has no rule"), "kubectl")
	viewer.kubectl("get", "secrets", "-n", "team-a").Must()
	viewer.forbidden("/api/v1/namespaces/default/secrets")
}

func onlyClusterAdminEscalates(l accessLab) {
	arn, admin := l.user("team-admin")
	l.admit(arn)
	l.grant(arn, "Admin", "team-a")
	create := []string{"create", "role", "escalation", "-n", "team-a", "--verb=get", "--resource=pods"}
	admin.kubectl(create...).MustFail("not currently held")
	l.why("may not escalate roles", "access policies do not count")
	l.grant(arn, "ClusterAdmin", "team-a")
	admin.kubectl(create...).Must()
	admin.kubectl("delete", "namespace", "team-a").MustFail("Forbidden")
}
