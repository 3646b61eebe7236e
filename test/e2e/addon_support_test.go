package e2e

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/slipway-k8s/slipway/test/harness"
)

const brokenCorefile = `{"corefile": ".:53 {\n  nonsense\n}\n"}`

// addonHandle is one add-on of a cluster, which need not exist yet.
type addonHandle struct {
	t    *testing.T
	c    *harness.Cluster
	name string
}

func addonOf(t *testing.T, c *harness.Cluster, name string) addonHandle {
	return addonHandle{t, c.With(t), name}
}

func serveWithExampleAddon(t *testing.T) *harness.Server {
	return harness.Start(t, "--addon-dir", filepath.Join(harness.Repository(t), "examples", "addon"))
}

func (a addonHandle) create(in eks.CreateAddonInput) {
	a.t.Helper()
	in.ClusterName, in.AddonName = &a.c.Name, &a.name
	_, err := a.c.EKS().CreateAddon(a.t.Context(), &in)
	harness.Check(a.t, err)
}

// update returns the id of the Update.
func (a addonHandle) update(in eks.UpdateAddonInput) string {
	a.t.Helper()
	in.ClusterName, in.AddonName = &a.c.Name, &a.name
	out, err := a.c.EKS().UpdateAddon(a.t.Context(), &in)
	harness.Check(a.t, err)
	return *out.Update.Id
}

func (a addonHandle) delete(preserve bool) {
	a.t.Helper()
	_, err := a.c.EKS().DeleteAddon(a.t.Context(), &eks.DeleteAddonInput{ClusterName: &a.c.Name, AddonName: &a.name, Preserve: preserve})
	harness.Check(a.t, err)
}

func (a addonHandle) describe() *types.Addon {
	a.t.Helper()
	out, err := a.c.EKS().DescribeAddon(a.t.Context(), &eks.DescribeAddonInput{ClusterName: &a.c.Name, AddonName: &a.name})
	harness.Check(a.t, err)
	return out.Addon
}

// issues returns the add-on's health as lines of the form "code: message".
func (a addonHandle) issues() string {
	a.t.Helper()
	var text strings.Builder
	for _, issue := range a.describe().Health.Issues {
		fmt.Fprintf(&text, "%s: %s\n", issue.Code, aws.ToString(issue.Message))
	}
	return text.String()
}

// is requires a status now, and these words in the add-on's health.
func (a addonHandle) is(want types.AddonStatus, words ...string) {
	a.t.Helper()
	if got := a.describe().Status; got != want {
		a.t.Fatalf("%s is %s, want %s\n%s", a.name, got, want, a.issues())
	}
	addonSays(a.t, a.issues(), words...)
}

// settles waits until the running change has ended, and then is is.
func (a addonHandle) settles(want types.AddonStatus, words ...string) {
	a.t.Helper()
	harness.Eventually(a.t, a.name+" to settle", func() error {
		if status := a.describe().Status; strings.HasSuffix(string(status), "ING") {
			return fmt.Errorf("it is %s\n%s", status, a.issues())
		}
		return nil
	})
	a.is(want, words...)
}

// becomes waits for a status, whichever others come first.
func (a addonHandle) becomes(want types.AddonStatus) {
	a.t.Helper()
	harness.Eventually(a.t, fmt.Sprintf("%s to be %s", a.name, want), func() error {
		if got := a.describe().Status; got != want {
			return fmt.Errorf("it is %s\n%s", got, a.issues())
		}
		return nil
	})
}

func (a addonHandle) goes() {
	a.t.Helper()
	harness.Eventually(a.t, a.name+" to go", func() error {
		_, err := a.c.EKS().DescribeAddon(a.t.Context(), &eks.DescribeAddonInput{ClusterName: &a.c.Name, AddonName: &a.name})
		return harness.Equal(harness.ErrorCode(err), "ResourceNotFoundException")
	})
}

func (a addonHandle) describeUpdate(id string) *types.Update {
	a.t.Helper()
	out, err := a.c.EKS().DescribeUpdate(a.t.Context(), &eks.DescribeUpdateInput{Name: &a.c.Name, AddonName: &a.name, UpdateId: &id})
	harness.Check(a.t, err)
	return out.Update
}

// ends waits for an Update's end, and requires its status and these words in its errors.
func (a addonHandle) ends(id string, want types.UpdateStatus, words ...string) {
	a.t.Helper()
	harness.Eventually(a.t, "the update of "+a.name+" to end", func() error {
		return harness.Equal(a.describeUpdate(id).Status == types.UpdateStatusInProgress, false)
	})
	update, text := a.describeUpdate(id), ""
	for _, e := range update.Errors {
		text += fmt.Sprintf("%s: %s\n", e.ErrorCode, aws.ToString(e.ErrorMessage))
	}
	if update.Status != want {
		a.t.Fatalf("the update is %s, want %s\n%s", update.Status, want, text)
	}
	addonSays(a.t, text, words...)
}

// field reads a JSONPath, without its braces, from what kubectl gets in the add-on's namespace.
func (a addonHandle) field(path string, object ...string) string {
	a.t.Helper()
	return a.kubectl(append([]string{"get", "--ignore-not-found", "-o", "jsonpath={" + path + "}"}, object...)...)
}

func (a addonHandle) has(want, path string, object ...string) {
	a.t.Helper()
	if got := a.field(path, object...); got != want {
		a.t.Fatalf("%s of %s is %q, want %q", path, object, got, want)
	}
}

func (a addonHandle) gets(want, path string, object ...string) {
	a.t.Helper()
	harness.Eventually(a.t, fmt.Sprint(path, " of ", object), func() error { return harness.Equal(a.field(path, object...), want) })
}

func (a addonHandle) kubectl(args ...string) string {
	a.t.Helper()
	namespace := "kube-system"
	if a.name == "static-dns" {
		namespace = a.name
	}
	return a.c.Kubectl(append([]string{"-n", namespace}, args...)...)
}

func addonSays(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}

// The webhook names a Service that does not exist, so what it matches fails in a way that is worth retrying.
const holdTemplate = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hold}
webhooks:
- name: hold.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: default, name: nobody}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps, pods], operations: [CREATE, UPDATE]}]
  matchConditions: [{name: held, expression: %q}]
`

// holdWrites makes the writes of ConfigMaps and Pods that match a CEL expression fail, in place
// of those that an earlier call held. It returns once the API server enforces that.
func holdWrites(t *testing.T, c *harness.Cluster, expression string) {
	t.Helper()
	probe := "probe-" + strings.ToLower(rand.Text())
	c.Apply(fmt.Sprintf(holdTemplate, fmt.Sprintf("request.name == %q || (%s)", probe, expression)))
	harness.Eventually(t, "the webhook to hold writes", func() error {
		refusal := c.KubectlCommand("create", "configmap", probe, "--dry-run=server").Try().Stderr
		return harness.Equal(strings.Contains(refusal, "failed calling webhook"), true)
	})
}
