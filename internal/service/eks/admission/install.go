package admission

import (
	"context"
	"fmt"
	"sync"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

const configurationName = "pod-identity-webhook"

var configurations = client.NewKind[registrationv1.MutatingWebhookConfiguration](
	registrationv1.SchemeGroupVersion, "mutatingwebhookconfigurations", "MutatingWebhookConfiguration")

// Installer makes clusters call the webhook.
type Installer struct {
	ServerCA []byte // the PEM certificate that fleet.ServerURL chains to
}

// Hooks installs the webhook before a new cluster is ACTIVE.
func (i Installer) Hooks() cluster.Hooks {
	return cluster.Hooks{Bootstrap: func(ctx context.Context, e *executor.Executor, _ cluster.Cluster) error {
		return i.install(ctx, e.Kube)
	}}
}

// Task puts the webhook back when it is changed or deleted. It runs while the cluster is serving.
func (i Installer) Task(ctx context.Context, e *executor.Executor) {
	controller := reconcile.New(reconcile.Config{
		Name: "admission", DB: e.DB, Log: e.Log,
		Keys:      func(*store.Tx) ([]string, error) { return []string{configurationName}, nil },
		Reconcile: func(ctx context.Context, _ string) (time.Duration, error) { return 0, i.install(ctx, e.Kube) },
	})
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		configurations.In(e.Kube, "").Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + configurationName}, controller.Wake)
	})
	controller.Run(ctx)
}

func (i Installer) install(ctx context.Context, kube *client.Client) error {
	all, wanted := configurations.In(kube, ""), i.webhooks()
	current, err := all.Get(ctx, configurationName)
	switch {
	case apierrors.IsNotFound(err):
		_, err = all.Create(ctx, &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: configurationName}, Webhooks: wanted})
	case err == nil && !equality.Semantic.DeepEqual(current.Webhooks, wanted):
		current.Webhooks = wanted
		_, err = all.Update(ctx, current)
	}
	if err != nil {
		return fmt.Errorf("installing the admission webhook: %w", err)
	}
	return nil
}

// webhooks spells out what the API server would default, so that an untouched copy compares equal.
func (i Installer) webhooks() []registrationv1.MutatingWebhook {
	return []registrationv1.MutatingWebhook{{
		Name:         "iam-for-pods.amazonaws.com",
		ClientConfig: registrationv1.WebhookClientConfig{URL: new(fleet.ServerURL + controlplane.AdmissionPath), CABundle: i.ServerCA},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}, Scope: new(registrationv1.AllScopes)},
		}},
		FailurePolicy:           new(registrationv1.Fail),
		MatchPolicy:             new(registrationv1.Equivalent),
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             new(registrationv1.SideEffectClassNone),
		TimeoutSeconds:          new(int32(10)),
		AdmissionReviewVersions: []string{"v1"},
		// A sidecar that a later webhook injects needs the role too.
		ReinvocationPolicy: new(registrationv1.IfNeededReinvocationPolicy),
	}}
}
