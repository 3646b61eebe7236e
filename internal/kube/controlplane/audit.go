package controlplane

import "github.com/slipway-k8s/slipway/internal/fleet"

// AuditLog is the name under which fleet.Hosts reads a member's audit log.
const AuditLog = "audit"

const auditPolicyPath = configDir + "audit-policy.yaml"

// audited makes an API server write its audit log. It always does, since it reads its policy only when it
// starts, and neither a logging update nor a GuardDuty detector should restart it.
func audited(p fleet.Program) fleet.Program {
	p.Args = append(p.Args,
		"--audit-policy-file="+auditPolicyPath,
		"--audit-log-path="+fleet.LogDir+"/"+AuditLog+".log",
		"--audit-log-maxsize=16", "--audit-log-maxbackup=7",
	)
	p.Watches = append(p.Watches, auditPolicyPath)
	return p
}

// auditPolicy records no response, and only two kinds of request body: a binding, and the options of
// a deletion. A Secret's content is in neither.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    nonResourceURLs: [/healthz, /healthz/*, /livez, /livez/*, /readyz, /readyz/*, /version]
  - level: Request
    verbs: [create]
    resources: [{group: rbac.authorization.k8s.io, resources: [rolebindings, clusterrolebindings]}]
  - level: Request
    verbs: [delete, deletecollection]
  - level: Metadata
`
