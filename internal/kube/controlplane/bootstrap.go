package controlplane

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/slipway-k8s/slipway/internal/kube/client"
)

const probeTimeout = 3 * time.Second

// Ready returns nil if the API server is ready, and otherwise names the checks that fail.
func Ready(ctx context.Context, kube *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	body, err := kube.REST.Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
	var failing failingChecks
	for line := range strings.Lines(string(body)) {
		if check, ok := strings.CutPrefix(line, "[-]"); ok {
			failing = append(failing, strings.TrimSpace(check))
		}
	}
	if err != nil && len(failing) > 0 {
		return failing
	}
	return err
}

// failingChecks is an API server's own account of why it is not ready.
type failingChecks []string

func (f failingChecks) Error() string { return strings.Join(f, "; ") }

// lateHooks sleep for a second before they begin, while the API server has nothing else to do.
var lateHooks = []string{"poststarthook/rbac/bootstrap-roles", "poststarthook/scheduling/bootstrap-system-priority-classes"}

// TakesWrites reports whether an API server of which Ready said this can be written to by a user who needs no RBAC.
func TakesWrites(notReady error) bool {
	failing, answers := errors.AsType[failingChecks](notReady)
	for _, check := range failing {
		if name, _, _ := strings.Cut(check, " "); !slices.Contains(lateHooks, name) {
			return false
		}
	}
	return answers || notReady == nil
}

// Presents returns nil if the API server at the other end has a certificate for the host name. It closes conn.
func Presents(ctx context.Context, conn net.Conn, ca []byte, host string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	secured := tls.Client(conn, &tls.Config{RootCAs: roots, ServerName: host, MinVersion: tls.VersionTLS12})
	defer secured.Close() //nolint:errcheck // nothing was sent
	return secured.HandshakeContext(ctx)
}

// TakesPods returns nil once the controller manager has made the ServiceAccount
// without which the default namespace refuses pods. It waits a moment for that.
func TakesPods(ctx context.Context, kube *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := client.ServiceAccounts.In(kube, metav1.NamespaceDefault).Get(ctx, "default")
	if !apierrors.IsNotFound(err) {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, time.Second)
	defer stop()
	accounts := kube.Dynamic.Resource(client.ServiceAccounts.Resource).Namespace(metav1.NamespaceDefault)
	if changes, watchErr := accounts.Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=default", ResourceVersion: "0"}); watchErr == nil {
		defer changes.Stop()
		if (<-changes.ResultChan()).Type == watch.Added {
			return nil
		}
	}
	return err
}

// Bootstrap lets the API server call kubelets, adds the gp2 class, and points the kubernetes Service at the members.
// It is safe to repeat.
func Bootstrap(ctx context.Context, kube *client.Client, members []netip.Addr) error {
	var group errgroup.Group
	group.Go(create(ctx, client.ClusterRoleBindings.In(kube, ""), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "eks:kube-apiserver-kubelet"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:kubelet-api-admin"},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: kubeletClientUser}},
	}))
	group.Go(create(ctx, client.Endpoints.In(kube, metav1.NamespaceDefault), endpoints(members)))
	group.Go(create(ctx, client.EndpointSlices.In(kube, metav1.NamespaceDefault), endpointSlice(members)))
	group.Go(create(ctx, client.StorageClasses.In(kube, ""), gp2()))
	return group.Wait()
}

func create[T any](ctx context.Context, in client.Objects[T], object *T) func() error {
	return func() error {
		if _, err := in.Create(ctx, object); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("preparing the cluster: %w", err)
		}
		return nil
	}
}

// gp2 is the class that every EKS cluster starts with. It is not the default, and works once the EBS driver is installed.
func gp2() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: "gp2"}, Provisioner: "kubernetes.io/aws-ebs",
		Parameters: map[string]string{"type": "gp2", "fsType": "ext4"}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

//nolint:staticcheck // Endpoints is deprecated, and clients still read it
func endpoints(members []netip.Addr) *corev1.Endpoints {
	subset := corev1.EndpointSubset{Ports: []corev1.EndpointPort{{Name: "https", Port: Port, Protocol: corev1.ProtocolTCP}}}
	for _, address := range members {
		subset.Addresses = append(subset.Addresses, corev1.EndpointAddress{IP: address.String()})
	}
	return &corev1.Endpoints{
		ObjectMeta: metav1.ObjectMeta{Name: "kubernetes", Labels: map[string]string{discoveryv1.LabelSkipMirror: "true"}},
		Subsets:    []corev1.EndpointSubset{subset},
	}
}

func endpointSlice(members []netip.Addr) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "kubernetes", Labels: map[string]string{discoveryv1.LabelServiceName: "kubernetes"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Port: new(int32(Port)), Protocol: new(corev1.ProtocolTCP)}},
	}
	for _, address := range members {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses: []string{address.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		})
	}
	return slice
}

// Advertise points the kubernetes Service at these members and no others.
func Advertise(ctx context.Context, kube *client.Client, members []netip.Addr) error {
	ctx, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	// Proxies follow the slice, so it goes first.
	sliceAPI := client.EndpointSlices.In(kube, metav1.NamespaceDefault)
	slice, err := sliceAPI.Get(ctx, "kubernetes")
	if want := endpointSlice(members); apierrors.IsNotFound(err) {
		_, err = sliceAPI.Create(ctx, want)
	} else if err == nil && !reflect.DeepEqual(slice.Endpoints, want.Endpoints) {
		slice.Endpoints = want.Endpoints
		_, err = sliceAPI.Update(ctx, slice)
	}
	if err != nil {
		return err
	}
	legacyAPI := client.Endpoints.In(kube, metav1.NamespaceDefault)
	legacy, err := legacyAPI.Get(ctx, "kubernetes")
	if want := endpoints(members); apierrors.IsNotFound(err) {
		_, err = legacyAPI.Create(ctx, want)
	} else if err == nil && !reflect.DeepEqual(legacy.Subsets, want.Subsets) {
		legacy.Subsets = want.Subsets
		_, err = legacyAPI.Update(ctx, legacy)
	}
	return err
}
