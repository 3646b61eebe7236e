package harness

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	corev1 "k8s.io/api/core/v1"
)

// ThreeMembers is a flag for Start.
const ThreeMembers = "--control-plane-members=3"

// AwaitMembers waits until the cluster has exactly n members, all healthy and none of them among
// those named, and returns their ids.
func (c *Cluster) AwaitMembers(n int, without ...string) (ids []string) {
	c.t.Helper()
	Eventually(c.t, fmt.Sprintf("%d healthy members other than %v", n, without), func() error {
		ids = nil
		members := c.Overview().Members
		for _, m := range members {
			if !m.Healthy || slices.Contains(without, m.ID) {
				return fmt.Errorf("they are %+v", members)
			}
			ids = append(ids, m.ID)
		}
		return Equal(len(ids), n)
	})
	return ids
}

// API is the root user's plain HTTP client of a cluster. Unlike kubectl it keeps its connection, and retries nothing.
type API struct {
	HTTP            *http.Client
	endpoint, token string
}

// API makes a client whose token lasts 15 minutes.
func (c *Cluster) API(timeout time.Duration) *API {
	c.t.Helper()
	described, roots := c.Describe(), x509.NewCertPool()
	ca, err := base64.StdEncoding.DecodeString(aws.ToString(described.CertificateAuthority.Data))
	Check(c.t, err)
	roots.AppendCertsFromPEM(ca)
	var credential struct{ Status struct{ Token string } }
	c.decode(c.Slipway("token", "--cluster", c.Name), &credential)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true}
	c.t.Cleanup(transport.CloseIdleConnections)
	return &API{&http.Client{Transport: transport, Timeout: timeout}, aws.ToString(described.Endpoint), credential.Status.Token}
}

// Call returns the reply's body, and an error unless its status is a success. A body is applied as a server-side patch.
func (a *API) Call(method, path, body string) ([]byte, error) {
	request, err := http.NewRequest(method, a.endpoint+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	if body != "" {
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	}
	response, err := a.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s: %s", response.Status, reply)
	}
	return reply, err
}

// ConfigMapsPath is where a Writer writes.
const ConfigMapsPath = "/api/v1/namespaces/default/configmaps"

// Put makes a ConfigMap exist. It is safe to repeat.
func (a *API) Put(name string) error {
	_, err := a.Call(http.MethodPatch, ConfigMapsPath+"/"+name+"?fieldManager=test", fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":%q}}`, name))
	return err
}

// Writes is what a Writer's clients saw.
type Writes struct {
	Acknowledged []string      // the ConfigMaps' names
	Retried      int           // how many writes failed once
	Failed       []error       // those that failed the retry too
	LongestGap   time.Duration // between two acknowledgements
}

// Writer begins a write at fixed intervals, whether or not the last has ended, and retries each once.
type Writer struct {
	cluster *Cluster
	api     *API
	stop    func()

	mu     sync.Mutex
	writes Writes
	last   time.Time
}

// StartWriter writes until Stop, or the end of the test.
func (c *Cluster) StartWriter(interval time.Duration) *Writer {
	c.t.Helper()
	w, stopping := &Writer{cluster: c, api: c.API(30 * time.Second), last: time.Now()}, make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case at := <-time.After(interval):
				running.Go(func() { w.write(fmt.Sprint("write-", at.UnixNano())) })
			}
		}
	})
	w.stop = sync.OnceFunc(func() { close(stopping); running.Wait() })
	c.t.Cleanup(w.stop)
	return w
}

func (w *Writer) write(name string) {
	err := w.api.Put(name)
	retried := err != nil
	if retried {
		err = w.api.Put(name)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if retried {
		w.writes.Retried++
	}
	if err != nil {
		w.writes.Failed = append(w.writes.Failed, err)
		return
	}
	w.writes.Acknowledged = append(w.writes.Acknowledged, name)
	w.writes.LongestGap, w.last = max(w.writes.LongestGap, time.Since(w.last)), time.Now()
}

// AwaitWrite returns once a write is acknowledged after the call.
func (w *Writer) AwaitWrite() {
	w.cluster.t.Helper()
	called := time.Now()
	Eventually(w.cluster.t, "a write to be acknowledged", func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.last.After(called) {
			return nil
		}
		return fmt.Errorf("the latest failures are %v", w.writes.Failed[max(len(w.writes.Failed)-3, 0):])
	})
}

// Stop waits for one more write to succeed, and then requires that the cluster holds every acknowledged one.
func (w *Writer) Stop() Writes {
	t := w.cluster.t
	t.Helper()
	w.AwaitWrite()
	w.stop()
	var stored corev1.ConfigMapList
	Eventually(t, "the list of ConfigMaps", func() error {
		body, err := w.api.Call(http.MethodGet, ConfigMapsPath, "")
		if err != nil {
			return err
		}
		return json.Unmarshal(body, &stored)
	})
	for _, name := range w.writes.Acknowledged {
		if !slices.ContainsFunc(stored.Items, func(m corev1.ConfigMap) bool { return m.Name == name }) {
			t.Fatalf("the acknowledged write %s is lost", name)
		}
	}
	return w.writes
}
