package server

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/aws/local"
	"github.com/slipway-k8s/slipway/internal/store"
	"github.com/slipway-k8s/slipway/internal/store/storetest"
)

// A stack in progress acts as the root that created it, long after that request's key was checked.
func TestClosingAnAccountEndsItsBackgroundWorkAndNoOther(t *testing.T) {
	const closed = "444455556666"
	s := wired(t)
	roots := map[string]api.Principal{}
	storetest.Write(t, s.db, func(tx *store.Tx) error {
		if _, err := s.iam.CreateAccount(tx, closed, s.clock.Now()); err != nil {
			return err
		}
		accounts, err := s.iam.Accounts(tx)
		for _, a := range accounts {
			roots[a.Root.Account] = a.Root
		}
		return err
	})
	services := local.New("test", s.apis)
	invoke := func(account, operation string, in local.Input, out any) error {
		return s.db.Write(t.Context(), func(tx *store.Tx) error {
			return services.Invoke(api.NewCall(tx, s.calls.Authorizer, roots[account], "eu-west-1", s.clock.Now()), operation, in, out)
		})
	}
	network := local.Input{"CidrBlock": "10.9.0.0/16"}
	var kept struct{ Vpc struct{ VpcID string } }
	for _, account := range []string{closed, firstAccount} {
		if err := invoke(account, "ec2:CreateVpc", network, &kept); err != nil {
			t.Fatal(err)
		}
	}

	if left, err := (backend{s}).CloseAccount(t.Context(), closed); err != nil || len(left) > 0 {
		t.Fatalf("closing left %q (%v)", left, err)
	}
	if err := invoke(closed, "ec2:CreateVpc", network, nil); !api.AccessDenied.Is(err) {
		t.Errorf("the closed account's root got %v, want a denial", err)
	}
	if err := invoke(firstAccount, "ec2:DeleteVpc", local.Input{"VpcId": kept.Vpc.VpcID}, nil); err != nil {
		t.Errorf("deleting the other account's VPC: %v", err)
	}
}
