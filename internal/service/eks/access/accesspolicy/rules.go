package accesspolicy

import (
	"slices"
	"strings"
)

const (
	every = "*"
	read  = "get list watch"
	write = "create delete deletecollection patch update"
)

type rule struct {
	verbs     []string
	group     string
	resources []string
}

func allow(verbs, group, resources string) rule {
	return rule{strings.Fields(verbs), group, strings.Fields(resources)}
}

// The rules are those of "Review access policy permissions" in the Amazon EKS User Guide of
// December 2024. They differ from Kubernetes' own view, edit and admin roles.
var rules = map[Name][]rule{
	View:         viewRules,
	AdminView:    {allow(read, every, every)},
	Edit:         slices.Concat(viewRules, editRules),
	Admin:        slices.Concat(viewRules, editRules, adminRules),
	ClusterAdmin: {allow(every, every, every)},
}

var viewRules = []rule{
	allow(read, "", `bindings configmaps endpoints events limitranges namespaces namespaces/status
		persistentvolumeclaims persistentvolumeclaims/status pods pods/log pods/status
		replicationcontrollers replicationcontrollers/scale replicationcontrollers/status
		resourcequotas resourcequotas/status serviceaccounts services services/status`),
	allow(read, "apps", `controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status
		replicasets replicasets/scale replicasets/status statefulsets statefulsets/scale statefulsets/status`),
	allow(read, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"),
	allow(read, "batch", "cronjobs cronjobs/status jobs jobs/status"),
	allow(read, "discovery.k8s.io", "endpointslices"),
	allow(read, "extensions", `daemonsets daemonsets/status deployments deployments/scale deployments/status
		ingresses ingresses/status networkpolicies replicasets replicasets/scale replicasets/status replicationcontrollers/scale`),
	allow(read, "networking.k8s.io", "ingresses ingresses/status networkpolicies"),
	allow(read, "policy", "poddisruptionbudgets poddisruptionbudgets/status"),
}

var editRules = []rule{
	allow(read, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"),
	allow(write, "", `configmaps events persistentvolumeclaims pods pods/attach pods/exec pods/portforward pods/proxy
		replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services services/proxy`),
	allow("impersonate", "", "serviceaccounts"),
	allow(write, "apps", `daemonsets deployments deployments/rollback deployments/scale
		replicasets replicasets/scale statefulsets statefulsets/scale`),
	allow(write, "autoscaling", "horizontalpodautoscalers"),
	allow(write, "batch", "cronjobs jobs"),
	allow(write, "extensions", `daemonsets deployments deployments/rollback deployments/scale
		ingresses networkpolicies replicasets replicasets/scale replicationcontrollers/scale`),
	allow(write, "networking.k8s.io", "ingresses networkpolicies"),
	allow(write, "policy", "poddisruptionbudgets"),
}

var adminRules = []rule{
	allow("create", "authorization.k8s.io", "localsubjectaccessreviews"),
	allow(read+" "+write, "rbac.authorization.k8s.io", "roles rolebindings"),
}

var onlyOnAWS = strings.Fields(`
	AIDevOpsAgentAccessPolicy AWSBatchClusterPolicy AmazonAIOpsAssistantPolicy AmazonARCRegionSwitchScalingPolicy
	AmazonEKSACKPolicy AmazonEKSArgoCDClusterPolicy AmazonEKSArgoCDPolicy AmazonEKSAutoNodePolicy
	AmazonEKSBlockStorageClusterPolicy AmazonEKSBlockStoragePolicy AmazonEKSComputeClusterPolicy AmazonEKSComputePolicy
	AmazonEKSEventPolicy AmazonEKSHybridPolicy AmazonEKSKROPolicy AmazonEKSLoadBalancingClusterPolicy
	AmazonEKSLoadBalancingPolicy AmazonEKSNetworkingClusterPolicy AmazonEKSNetworkingPolicy AmazonEKSPodIdentityPolicy
	AmazonEKSSecretAdminPolicy AmazonEKSSecretReaderPolicy AmazonEMRJobPolicy
	AmazonSagemakerHyperpodClusterPolicy AmazonSagemakerHyperpodControllerPolicy AmazonSagemakerHyperpodSpacePolicy
	AmazonSagemakerHyperpodSpaceTemplatePolicy AmazonSagemakerHyperpodSystemNamespacePolicy
	AmazonSagemakerHyperpodUserClusterPolicy`)

// clusterScoped lists Kubernetes' own resources that belong to no namespace, by group.
var clusterScoped = map[string][]string{
	"": {"componentstatuses", "namespaces", "nodes", "persistentvolumes"},
	"admissionregistration.k8s.io": {
		"mutatingadmissionpolicies", "mutatingadmissionpolicybindings", "mutatingwebhookconfigurations",
		"validatingadmissionpolicies", "validatingadmissionpolicybindings", "validatingwebhookconfigurations",
	},
	"apiextensions.k8s.io":         {"customresourcedefinitions"},
	"apiregistration.k8s.io":       {"apiservices"},
	"authentication.k8s.io":        {"tokenreviews"},
	"authorization.k8s.io":         {"subjectaccessreviews"},
	"certificates.k8s.io":          {"certificatesigningrequests", "clustertrustbundles"},
	"flowcontrol.apiserver.k8s.io": {"flowschemas", "prioritylevelconfigurations"},
	"networking.k8s.io":            {"ingressclasses", "ipaddresses", "servicecidrs"},
	"node.k8s.io":                  {"runtimeclasses"},
	"rbac.authorization.k8s.io":    {"clusterrolebindings", "clusterroles"},
	"resource.k8s.io":              {"deviceclasses", "resourceslices"},
	"scheduling.k8s.io":            {"priorityclasses"},
	"storage.k8s.io":               {"csidrivers", "csinodes", "storageclasses", "volumeattachments", "volumeattributesclasses"},
}
