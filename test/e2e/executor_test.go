package e2e

import (
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kube/apply"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/reconcile"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
	"github.com/slipway-k8s/slipway/test/harness"
)

const epochPath = `.metadata.annotations.eks\.slipway\.internal/epoch`

// awaitExecutorEpoch waits until the cluster's epoch is at least this one, and returns it.
func awaitExecutorEpoch(t *testing.T, c *harness.Cluster, least int64) (epoch int64) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("epoch ", least), func() error {
		epoch = c.Overview().Executor.Epoch
		return harness.Equal(epoch >= least, true)
	})
	return epoch
}

// readServerStore opens a server's database so that nothing can be written to it.
func readServerStore(t *testing.T, s *harness.Server) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(s.DataDir, datadir.Database)+"?mode=ro&_pragma=busy_timeout(10000)")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, db.Close()) })
	return db
}

// executorSecret returns a cluster's id and what signs its executors' tokens.
func executorSecret(t *testing.T, c *harness.Cluster) (id string, secret []byte) {
	t.Helper()
	const query = "SELECT id, token_secret FROM eks_clusters JOIN eks_cluster_secrets ON cluster_id = id WHERE name = $1"
	harness.Check(t, readServerStore(t, c.Server).QueryRow(query, c.Name).Scan(&id, &secret))
	return id, secret
}

func executorClient(t *testing.T, c *harness.Cluster, token string) *client.Client {
	t.Helper()
	described := c.Describe()
	ca, err := base64.StdEncoding.DecodeString(*described.CertificateAuthority.Data)
	harness.Check(t, err)
	kube, err := client.New(&rest.Config{Host: *described.Endpoint, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}})
	harness.Check(t, err)
	return kube
}

func executorWrite(t *testing.T, kube *client.Client) error {
	_, err := client.ConfigMaps.In(kube, "default").Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "written-"}})
	return err
}

func staleConfigMap(addon, name string) *apply.Object {
	o := &apply.Object{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"stale": "yes"}}}
	o.SetNamespace("kube-system")
	o.SetName(name)
	o.SetLabels(map[string]string{bundle.Label: addon})
	return o
}

func TestExecutorIsFenced(t *testing.T) {
	s := harness.Start(t)
	c, other := s.BeginCluster("fenced"), s.BeginCluster("other")
	c.AwaitActive()
	other.AwaitActive()
	proxy, dns := addonOf(t, c, "kube-proxy"), addonOf(t, c, "coredns")
	proxy.create(eks.CreateAddonInput{})
	dns.create(eks.CreateAddonInput{})
	proxy.settles(types.AddonStatusActive)
	dns.settles(types.AddonStatusDegraded)
	dns.delete(false)
	dns.goes()

	id, secret := executorSecret(t, c)
	old := c.Overview().Executor.Epoch
	predecessor := executorClient(t, c, executor.Token(secret, old))
	harness.Check(t, executorWrite(t, predecessor))
	read, err := client.ConfigMaps.In(predecessor, "kube-system").Get(t.Context(), "kube-proxy")
	harness.Check(t, err)
	template := proxy.field(".spec.template", "daemonset/kube-proxy")

	s.Restart()
	current := awaitExecutorEpoch(t, c, old+1)
	// A late write has been authorized already. Sending it with the current token stands for that.
	authorized := executorClient(t, c, executor.Token(secret, current))

	t.Run("the API server refuses the old epoch", func(t *testing.T) {
		if err := executorWrite(t, predecessor); !apierrors.IsForbidden(err) {
			t.Fatalf("the old epoch's write gave %v", err)
		}
		harness.Check(t, executorWrite(t, authorized))
	})

	t.Run("the store refuses the old epoch", func(t *testing.T) {
		snapshot := storetest.SQLite(t)
		_, err := readServerStore(t, s).Exec("VACUUM INTO $1", snapshot)
		harness.Check(t, err)
		db := storetest.OpenAt(t, snapshot)
		write := func(epoch int64) error {
			return db.Write(t.Context(), func(tx *store.Tx) error { return reconcile.Lease{Resource: id, Epoch: epoch}.Check(tx) })
		}
		if err := write(old); !errors.Is(err, reconcile.ErrFenced) {
			t.Fatalf("the old epoch's transaction gave %v", err)
		}
		harness.Check(t, write(current))
	})

	t.Run("a late change cannot land", func(t *testing.T) {
		proxy := addonOf(t, c, "kube-proxy")
		proxy.gets(strconv.FormatInt(current, 10), epochPath, "configmap/kube-proxy")
		read.Data["stale"] = "yes"
		if _, err := client.ConfigMaps.In(authorized, "kube-system").Update(t.Context(), read); !apierrors.IsConflict(err) {
			t.Fatalf("a write decided before the takeover gave %v", err)
		}
		harness.Check(t, apply.New(authorized, old).Create(t.Context(), []*apply.Object{staleConfigMap("kube-proxy", "kube-proxy")}))
		proxy.has(strconv.FormatInt(current, 10), epochPath, "configmap/kube-proxy")
		proxy.has("", ".data.stale", "configmap/kube-proxy")
		proxy.gets(strconv.FormatInt(current, 10), epochPath, "daemonset/kube-proxy")
		proxy.has(template, ".spec.template", "daemonset/kube-proxy")
	})

	t.Run("a late create is adopted", func(t *testing.T) {
		proxy := addonOf(t, c, "kube-proxy")
		holdWrites(t, c.With(t), `request.name == "kube-proxy" && request.operation == "CREATE" && !has(object.data.stale)`)
		proxy.kubectl("delete", "configmap/kube-proxy")
		proxy.becomes(types.AddonStatusDegraded)
		harness.Check(t, apply.New(authorized, old).Create(t.Context(), []*apply.Object{staleConfigMap("kube-proxy", "kube-proxy")}))
		proxy.gets(strings.TrimSpace(read.Data["kubeconfig"]), ".data.*", "configmap/kube-proxy")
		proxy.has(strconv.FormatInt(current, 10), epochPath, "configmap/kube-proxy")
		proxy.becomes(types.AddonStatusActive)
	})

	t.Run("a late create for a deleted add-on is deleted", func(t *testing.T) {
		dns := addonOf(t, c, "coredns")
		dns.c.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "coredns", "namespace": "kube-system",
			"labels": {%q: "coredns"}, "annotations": {%q: "%d"}}}`, bundle.Label, apply.EpochAnnotation, old))
		harness.Check(t, apply.New(authorized, old).Create(t.Context(), []*apply.Object{staleConfigMap("coredns", "coredns")}))
		dns.gets("", ".metadata.name", "configmap/coredns")
		dns.has("coredns", ".metadata.name", "serviceaccount/coredns") // the user's own copy
	})

	t.Run("credentials are bound to their cluster", func(t *testing.T) { credentialsStayInTheirCluster(t, c.With(t), other.With(t)) })
}
