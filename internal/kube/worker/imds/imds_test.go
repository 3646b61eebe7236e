package imds

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	sdk "github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

// The tests' own network namespace, which has no route out, stands for the node.
func TestMain(m *testing.M) { testenv.Main(m) }

var instance = Instance{
	ID: "i-1", Type: "t3.medium", Account: "111122223333", Region: "eu-west-1", Zone: "eu-west-1a", MAC: "02:00:00:00:00:01", VPCID: "vpc-1",
	Address: netip.MustParseAddr("10.0.0.5"), ProfileARN: "the-profile", HopLimit: 1,
}

func session(context.Context) (nodetoken.Credentials, error) {
	return nodetoken.Credentials{AccessKeyID: "ASIA1", SecretAccessKey: "secret", SessionToken: "token", RoleName: "node", Expiration: time.Now().Add(time.Hour)}, nil
}

func serveOn(t *testing.T, listener net.Listener, s *service) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := serve(ctx, listener, s); err != nil {
			t.Error(err)
		}
	}()
	return func() { cancel(); <-done }
}

func orPanic(err error) {
	if err != nil {
		panic(err)
	}
}

func TestTheSDKReadsIdentityAndCredentials(t *testing.T) {
	listener := check.Must(net.Listen("tcp4", "127.0.0.1:0"))
	defer serveOn(t, listener, newService(instance, session))()
	client := sdk.New(sdk.Options{Endpoint: "http://" + listener.Addr().String(), ClientEnableState: sdk.ClientEnabled})
	identity := check.Must(client.GetInstanceIdentityDocument(t.Context(), nil))
	check.Equal(t, identity.InstanceID+" "+identity.AccountID+" "+identity.Region+" "+identity.PrivateIP, "i-1 111122223333 eu-west-1 10.0.0.5")
	check.Equal(t, check.Must(client.GetIAMInfo(t.Context(), nil)).InstanceProfileArn, "the-profile")
	keys := check.Must(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = client }).Retrieve(t.Context()))
	check.Equal(t, keys.AccessKeyID+" "+keys.SecretAccessKey+" "+keys.SessionToken, "ASIA1 secret token")
	for path, want := range map[string]string{
		"placement/": "availability-zone\nregion", "placement/availability-zone": "eu-west-1a", "iam": "info\nsecurity-credentials/",
		"network/interfaces/macs/": instance.MAC + "/", "network/interfaces/macs/" + instance.MAC + "/vpc-id": "vpc-1",
	} {
		check.Equal(t, string(check.Must(io.ReadAll(check.Must(client.GetMetadata(t.Context(), &sdk.GetMetadataInput{Path: path})).Content))), want)
	}
}

func TestRefusals(t *testing.T) {
	const id, put = "GET /latest/meta-data/instance-id", "PUT /latest/api/token"
	s := newService(instance, func(context.Context) (nodetoken.Credentials, error) {
		return nodetoken.Credentials{}, errors.New("no role")
	})
	ask := func(line string, headers ...string) int {
		method, path, _ := strings.Cut(line, " ")
		w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, nil)
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		s.ServeHTTP(w, r)
		return w.Code
	}
	later := time.Now().Add(time.Hour).UnixMilli()
	good, expired, foreign := s.token(later), s.token(time.Now().UnixMilli()), newService(instance, nil).token(later)
	check.Equal(t, ask(id, tokenHeader, good), 200)
	for _, token := range []string{"", "nonsense", expired, foreign} {
		check.Equal(t, ask(id, tokenHeader, token), 401)
	}
	for _, ttl := range []string{"", "0", "21601"} {
		check.Equal(t, ask(put, ttlHeader, ttl), 400)
	}
	check.Equal(t, ask(put, ttlHeader, "60", "X-Forwarded-For", "10.0.0.9"), 403)
	check.Equal(t, ask("GET /latest/api/token"), 405)
	for _, path := range []string{"/latest/meta-data/nothing", "/newest/meta-data/instance-id", "/latest" + rolesPath + "/"} {
		check.Equal(t, ask("GET "+path, tokenHeader, good), 404)
	}
	s.instance.TokensOptional = true
	check.Equal(t, ask(id), 200)
	check.Equal(t, ask(id, tokenHeader, expired), 401)
	s.instance.Disabled = true
	check.Equal(t, ask(id, tokenHeader, good), 403)
}

// addPod makes the tests' namespace a node that routes for one pod, and returns the pod's namespace.
func addPod(t *testing.T) netns.NsHandle {
	pod := netip.MustParseAddr("10.0.0.6")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	node, namespace := check.Must(netns.Get()), check.Must(netns.New())
	orPanic(netns.Set(node))
	t.Cleanup(func() { orPanic(errors.Join(node.Close(), namespace.Close())) })
	near := netlink.NewVeth(netlink.NewLinkAttrs())
	near.Name, near.Index, near.PeerName, near.PeerNamespace = "pod", 100, "eth0", netlink.NsFd(namespace)
	orPanic(netlink.LinkAdd(near))
	inside := check.Must(netlink.NewHandleAt(namespace))
	far := check.Must(inside.LinkByName("eth0"))
	orPanic(errors.Join(
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0o600), // of this namespace only
		netlink.AddrAdd(near, &netlink.Addr{IPNet: single(instance.Address), Peer: single(pod)}), netlink.LinkSetUp(near),
		inside.AddrAdd(far, &netlink.Addr{IPNet: single(pod), Peer: single(instance.Address)}), inside.LinkSetUp(far),
		inside.RouteAdd(&netlink.Route{Gw: instance.Address.AsSlice()}),
	))
	return namespace
}

// askFrom returns the status of a request for a token, or 0 if no answer arrives in time.
func askFrom(namespace netns.NsHandle, method string, patience time.Duration) int {
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			runtime.LockOSThread() // the thread ends with the dialling goroutine
			orPanic(netns.Set(namespace))
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}}
	request := check.Must(http.NewRequest(method, "http://"+address.String()+"/latest/api/token", nil))
	request.Header.Set(ttlHeader, "60")
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	orPanic(response.Body.Close())
	return response.StatusCode
}

func TestHopLimitDecidesWhetherATokenReachesAPod(t *testing.T) {
	node, pod := check.Must(netns.Get()), addPod(t)
	for hops, reaches := range map[int]bool{1: false, 2: true} {
		limited := instance
		limited.HopLimit = hops
		stop := serveOn(t, check.Must(listenNextDoor(instance.Address)), newService(limited, session))
		check.Equal(t, askFrom(node, http.MethodPut, time.Minute), 200)
		check.Equal(t, askFrom(pod, http.MethodGet, time.Minute), 405) // other replies are not limited
		if reaches {
			check.Equal(t, askFrom(pod, http.MethodPut, time.Minute), 200)
		} else {
			check.Equal(t, askFrom(pod, http.MethodPut, time.Second), 0)
		}
		orPanic(check.Must(net.Listen("tcp4", ":80")).Close()) // the node's own port is free
		stop()
	}
}
