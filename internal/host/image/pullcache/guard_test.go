package pullcache

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestCheckAddress(t *testing.T) {
	for text, allowed := range map[string]bool{
		"127.0.0.1": false, "127.8.8.8": false, "::1": false, "::ffff:127.0.0.1": false, "0.0.0.0": false, "::": false,
		"169.254.7.7": false, "fe80::1%eth0": false, "fd00:ec2::7": false, "224.0.0.1": false,
		"10.1.2.3": true, "192.0.2.1": true, "2001:db8::1": true, "fd12::1": true,
	} {
		if err := checkAddress(netip.MustParseAddr(text)); (err == nil) != allowed {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// counted starts a server on the loopback, and counts the connections to it.
func counted(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *atomic.Int32) {
	server, connections := httptest.NewUnstartedServer(handler), new(atomic.Int32)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server, connections
}

// outside serves the origin over HTTPS at an ordinary address, which it adds to the tests' own network namespace.
func outside(t *testing.T, o *origin, c *Cache) Source {
	orPanic(netlink.AddrReplace(check.Must(netlink.LinkByName("lo")), check.Must(netlink.ParseAddr("192.0.2.10/32"))))
	server := &httptest.Server{Listener: check.Must(net.Listen("tcp", "192.0.2.10:0")), Config: &http.Server{Handler: o}}
	server.StartTLS()
	t.Cleanup(server.Close)
	trust := server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trust.ServerName = "example.com" // what httptest's certificate says
	c.clients.guard.direct.TLSClientConfig, c.clients.guard.proxied.TLSClientConfig = trust, trust
	return Source{Registry: server.Listener.Addr().String(), Path: app.Path}
}

func TestAPodCannotNameTheLoopback(t *testing.T) {
	local, connections := counted(t, http.NotFound)
	_, port, _ := net.SplitHostPort(local.Listener.Addr().String())
	options := Options{Dir: t.TempDir()}
	options.Proxy.HTTPSProxy = local.URL // being the proxy does not make it a registry
	c := open(t, options)
	for _, host := range []string{"127.0.0.1", "localhost"} {
		check.ErrorSays(t, check.ErrorOf(c.Manifest(t.Context(), Source{Registry: host + ":" + port, Path: "app"}, "v1")), "loopback", "--registry-mirror")
	}
	if n := connections.Load(); n > 0 {
		t.Errorf("it was dialled %d times", n)
	}
}

func TestARegistryCannotRedirectToTheLoopback(t *testing.T) {
	local, connections := counted(t, http.NotFound)
	o, img, c := newOrigin(t), newImage(), open(t, Options{Dir: t.TempDir()})
	o.push("team/app:v1", img)
	source := outside(t, o, c)
	wantTag(t, c, source, "v1", digestOf(img))

	for scheme, want := range map[string]string{"https": "loopback", "http": "HTTPS only"} {
		o.on(func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, scheme+"://"+local.Listener.Addr().String(), http.StatusTemporaryRedirect)
			return true
		})
		check.ErrorSays(t, check.ErrorOf(c.Manifest(t.Context(), source, "v2")), want)
	}
	if n := connections.Load(); n > 0 {
		t.Errorf("it was dialled %d times", n)
	}
}

func TestPullsGoThroughTheOperatorsProxy(t *testing.T) {
	proxy, connections := counted(t, func(w http.ResponseWriter, r *http.Request) {
		far := check.Must(net.Dial("tcp", r.Host))
		near, _, err := http.NewResponseController(w).Hijack()
		orPanic(err)
		t.Cleanup(func() { _, _ = near.Close(), far.Close() })
		check.Must(io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"))
		go io.Copy(near, far) //nolint:errcheck // ends with the test
		go io.Copy(far, near) //nolint:errcheck // ends with the test
	})
	o, img := newOrigin(t), newImage()
	o.push("team/app:v1", img)
	for noProxy, wantProxied := range map[string]bool{"": true, "192.0.2.0/24": false} {
		options, before := Options{Dir: t.TempDir()}, connections.Load()
		options.Proxy.HTTPSProxy, options.Proxy.NoProxy = proxy.URL, noProxy
		c := open(t, options)
		wantTag(t, c, outside(t, o, c), "v1", digestOf(img))
		awaitComplete(t, c)
		if proxied := connections.Load() > before; proxied != wantProxied {
			t.Errorf("with NO_PROXY=%s, proxied is %v", noProxy, proxied)
		}
	}
}
