package controlplane

import (
	"bytes"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/kube/pki"
)

func TestLoneFounderGainsItsPlaceWithoutARestart(t *testing.T) {
	ca, err := pki.NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	m := Member{
		ID: "cp-1", Origin: Founded, ServiceCIDR: netip.MustParsePrefix("172.20.0.0/16"),
		SigningKeys: [][]byte{[]byte("key")}, CA: ca, ProxyCA: ca, EtcdCA: ca,
	}
	before, err := m.Spec()
	if err != nil {
		t.Fatal(err)
	}
	m.Address, m.Hosts = netip.MustParseAddr("10.0.0.4"), []string{"api.internal"}
	m.Peers = []Peer{{m.ID, m.Address}}
	after, err := m.Spec()
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(before.Programs, after.Programs) || before.Hostname != after.Hostname {
		t.Errorf("the programs changed from\n%v\nto\n%v", before.Programs, after.Programs)
	}
	for i, f := range after.Files {
		for _, p := range after.Programs {
			if slices.Contains(p.Watches, f.Path) && !bytes.Equal(f.Content, before.Files[i].Content) {
				t.Errorf("%s changed, which restarts %s", f.Path, p.Name)
			}
		}
	}
}

func TestOnlyTheLateHooksMayBeMissingForWrites(t *testing.T) {
	for _, c := range []struct {
		err  error
		want bool
	}{
		{nil, true},
		{failingChecks{"poststarthook/rbac/bootstrap-roles failed: reason withheld"}, true},
		{failingChecks{"poststarthook/rbac/bootstrap-roles failed: reason withheld", "etcd failed: reason withheld"}, false},
		{bytes.ErrTooLarge, false},
	} {
		if got := TakesWrites(c.err); got != c.want {
			t.Errorf("TakesWrites(%v) = %v", c.err, got)
		}
	}
}
