//go:build faults

package faults

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	keysPerAPI  = 12
	callTimeout = 3 * time.Second
	pace        = 200 * time.Millisecond
)

// registers is a set of keys behind one API of one host.
type registers interface {
	api() string
	read(ctx context.Context, key string) (string, error)
	write(ctx context.Context, key, value string) error
}

// tags are the cluster's tags in the EKS API.
type tags struct {
	eks *eks.Client
	arn *string
}

func (tags) api() string { return "eks" }

func (t tags) read(ctx context.Context, key string) (string, error) {
	out, err := t.eks.ListTagsForResource(ctx, &eks.ListTagsForResourceInput{ResourceArn: t.arn})
	if err != nil {
		return "", err
	}
	return out.Tags[key], nil
}

func (t tags) write(ctx context.Context, key, value string) error {
	_, err := t.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: t.arn, Tags: map[string]string{key: value}})
	return err
}

// configMaps are ConfigMaps in Kubernetes.
type configMaps struct{ kube *client.Client }

func (configMaps) api() string { return "kubernetes" }

func (m configMaps) read(ctx context.Context, key string) (string, error) {
	found, err := client.ConfigMaps.In(m.kube, "default").Get(ctx, key)
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return found.Data["value"], nil
}

// write is never retried, or one value could land twice.
func (m configMaps) write(ctx context.Context, key, value string) error {
	body := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q},"data":{"value":%q}}`, key, value)
	return m.kube.REST.Patch(k8stypes.ApplyPatchType).AbsPath("/api/v1/namespaces", metav1.NamespaceDefault, "configmaps", key).
		Param("fieldManager", "faults").Body(body).MaxRetries(0).Do(ctx).Error()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// kubeThrough makes a client that reaches the cluster through one host. After a failure it dials again.
func kubeThrough(t *testing.T, h *harness.Host, cluster *types.Cluster, token func() (string, error)) configMaps {
	endpoint, err := url.Parse(*cluster.Endpoint)
	harness.Check(t, err)
	ca, err := base64.StdEncoding.DecodeString(*cluster.CertificateAuthority.Data)
	harness.Check(t, err)
	kube, err := client.New(&rest.Config{
		Host:            "https://" + net.JoinHostPort(h.Address.String(), endpoint.Port()),
		TLSClientConfig: rest.TLSClientConfig{CAData: ca, ServerName: endpoint.Hostname(), NextProtos: []string{"http/1.1"}},
		WrapTransport: func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				bearer, err := token()
				if err != nil {
					return nil, err
				}
				r = r.Clone(r.Context())
				r.Header.Set("Authorization", "Bearer "+bearer)
				return next.RoundTrip(r)
			})
		},
	})
	harness.Check(t, err)
	return configMaps{kube}
}

// user reads a key and then writes it, so that every acknowledged write is looked for before it is replaced.
type user struct {
	registers
	name      string
	history   *History
	lastWrite atomic.Pointer[time.Time] // the start of the latest that was acknowledged
}

func (u *user) access(key string, write bool, value string) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	start := time.Now()
	if write {
		err = u.write(ctx, key, value)
	} else {
		value, err = u.read(ctx, key)
	}
	u.history.Add(Access{Register: u.api() + "/" + key, Write: write, Value: value, Start: start, End: time.Now(), Failed: err != nil})
	if write && err == nil {
		u.lastWrite.Store(&start)
	}
	return err
}

func keyName(n int) string { return fmt.Sprint("key-", n%keysPerAPI) }

func (u *user) run(ctx context.Context, firstKey int) {
	for n := firstKey; ctx.Err() == nil; n++ {
		if u.access(keyName(n), false, "") == nil {
			_ = u.access(keyName(n), true, fmt.Sprint(u.name, "-", n)) // the history has it
		}
		time.Sleep(pace)
	}
}

// users are two for each host, one on each API.
type users struct {
	History
	all  []*user
	stop func()
}

func startUsers(t *testing.T, site *harness.Site, cluster *types.Cluster) *users {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	us, keys := &users{stop: func() { cancel(); running.Wait() }}, site.Hosts[0].Keys()
	t.Cleanup(us.stop)
	token := func() (string, error) {
		return ekstoken.Make(context.Background(), keys, testenv.Region, "https://sts.amazonaws.com", *cluster.Name, time.Now().Truncate(time.Minute))
	}
	for i, h := range site.Hosts {
		for _, r := range []registers{tags{h.EKS(), cluster.Arn}, kubeThrough(t, h, cluster, token)} {
			u := &user{registers: r, name: h.HostName, history: &us.History}
			u.lastWrite.Store(&time.Time{})
			us.all = append(us.all, u)
			running.Go(func() { u.run(ctx, i*keysPerAPI/len(site.Hosts)) })
		}
	}
	return us
}

// servedSince returns nil once every user has had a write acknowledged that began after the time.
func (us *users) servedSince(since time.Time) error {
	for _, u := range us.all {
		if u.lastWrite.Load().Before(since) {
			return fmt.Errorf("no write to %s through %s succeeds; a read gets: %v", u.api(), u.name, u.access(keyName(0), false, "")) //nolint:errorlint // it may be nil
		}
	}
	return nil
}

// finish stops the users, and has each read every key once more.
func (us *users) finish(t *testing.T) []Access {
	us.stop()
	for _, u := range us.all {
		for n := range keysPerAPI {
			harness.Eventually(t, "a last read", func() error { return u.access(keyName(n), false, "") })
		}
	}
	return us.Accesses()
}
