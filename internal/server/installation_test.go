package server

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
)

func TestThePortStaysWhileAnIssuerHoldsIt(t *testing.T) {
	existing := []cluster.Cluster{{Name: "dev", Issuer: "https://localhost:5000/id/AB"}}
	on := func(address string) installation {
		return installation{publicHost: "localhost", listening: netip.MustParseAddrPort(address)}
	}
	if err := on("0.0.0.0:5000").checkIssuers(existing); err != nil {
		t.Error(err)
	}
	if err := on("127.0.0.1:4566").checkIssuers(existing); err == nil || !strings.Contains(err.Error(), "localhost:5000") {
		t.Errorf("got %v, want a refusal that names the issuer's port", err)
	}
}
