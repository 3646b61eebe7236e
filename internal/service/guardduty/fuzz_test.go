package guardduty

import "testing"

func FuzzAuditEvent(f *testing.F) {
	const done = `"stage":"ResponseComplete","responseStatus":{"code":201},`
	f.Add(`{` + done + `"verb":"get","requestURI":"/api/v1/secrets?a=%zz","user":{"username":"system:anonymous"}}`)
	f.Add(`{` + done + `"verb":"create","objectRef":{"resource":"rolebindings","apiGroup":"rbac.authorization.k8s.io"},` +
		`"requestObject":{"roleRef":{"kind":"ClusterRole","name":"admin"},"subjects":[{"kind":"ServiceAccount","name":"default"}]}}`)
	f.Add(`{"objectRef":{"resource":"pods","subresource":"exec","namespace":"kube-system"},"responseStatus":{"code":101},"requestURI":"?dryRun=All"}`)
	f.Fuzz(func(t *testing.T, line string) {
		if e, ok := parseEvent([]byte(line)); ok && len(judge(e)) > 0 && e.ResponseStatus.Code >= 400 {
			t.Errorf("the refused request %s is a finding", line)
		}
	})
}
