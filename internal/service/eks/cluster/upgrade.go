package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

const versionUpdate = "VersionUpdate"

// upgrade is a control plane's move to the next minor version. The cluster's row keeps the old one until it has succeeded.
type upgrade struct {
	ClusterID string    `db:"cluster_id"`
	Version   string    `db:"version"`
	Ordered   bool      `db:"ordered"`  // the member has been told
	Deadline  time.Time `db:"deadline"` // zero until the member has started again
	Failure   string    `db:"failure"`  // set while the member returns to the old version
}

var upgrades = store.NewTable[upgrade]("eks_upgrades", "cluster_id")

// UpdateVersionInput is UpdateClusterVersion's request.
type UpdateVersionInput struct {
	Name               string `wire:",required"`
	Version            string `wire:",required"`
	Force              bool
	ClientRequestToken string
}

// UpdateClusterVersion moves a control plane up by one minor version.
func (s *Service) UpdateClusterVersion(c *api.Call, in UpdateVersionInput) (eksapi.UpdateOutput, error) {
	cl, err := Open(c, "eks:UpdateClusterVersion", in.Name, api.NewKey("eks:kubernetesVersion", in.Version))
	if err != nil {
		return eksapi.UpdateOutput{}, err
	}
	token := api.ClientToken{Operation: "UpdateClusterVersion/" + cl.ID, Token: in.ClientRequestToken, Arguments: in}
	return eksapi.ChangeByUpdate(c, token, func() (eksapi.Update, error) {
		if err := s.checkUpgrade(c.Tx, cl, in); err != nil {
			return eksapi.Update{}, err
		}
		cl.Status, cl.Generation = Updating, cl.Generation+1
		if err := errors.Join(save(c.Tx, cl), upgrades.Insert(c.Tx, upgrade{ClusterID: cl.ID, Version: in.Version})); err != nil {
			return eksapi.Update{}, err
		}
		return eksapi.BeginUpdate(c, cl.ID, cl.ID, versionUpdate,
			eksapi.Param{Type: "Version", Value: in.Version}, eksapi.Param{Type: "PlatformVersion", Value: PlatformVersion})
	})
}

func (s *Service) checkUpgrade(tx *store.Tx, cl Cluster, in UpdateVersionInput) error {
	if err := cmp.Or(refuseWhileUpdating(tx, cl, versionUpdate), cl.RequireServing(), checkOneMinor(cl.Version, in.Version), s.checkVersion(in.Version), s.config.requireKey(tx, cl)); err != nil {
		return err
	}
	for _, h := range s.config.Hooks {
		if h.CheckUpgrade != nil && !in.Force {
			if err := h.CheckUpgrade(tx, cl); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkOneMinor leaves a version that Slipway does not provide to checkVersion.
func checkOneMinor(from, to string) error {
	newestFirst := pinned.MinorNames()
	switch at := slices.Index(newestFirst, to); {
	case from == to:
		return eksapi.InvalidParameter.Errorf("Cluster is already at the desired configuration with version: %s", to)
	case at >= 0 && at != slices.Index(newestFirst, from)-1:
		return eksapi.InvalidParameter.Errorf("Unsupported Kubernetes minor version update from %s to %s", from, to)
	}
	return nil
}

// next judges a member that has been told to change its version. It returns the row as it should be,
// and whether the upgrade is over. A member that cannot return to the old version becomes a health issue.
func (u upgrade) next(seen observation, now time.Time) (_ upgrade, over bool) {
	switch next := nextStep(seen, u.Deadline, now); {
	case next.kind == startDeadline:
		u.Deadline = now.Add(creationTime)
	case next.kind == stopDeadline:
		u.Deadline = time.Time{}
	case next.kind == fail && u.Failure == "":
		u.Failure, u.Ordered, u.Deadline = next.issue.message, false, time.Time{}
	case next.kind != wait:
		return u, true
	}
	return u, false
}

// followUpdate drives the running update, which takes steps only if it is an upgrade.
func (r *reconciler) followUpdate(ctx context.Context, cl Cluster, m Member) (time.Duration, error) {
	u, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (upgrade, error) { return upgrades.Get(tx, cl.ID) })
	switch {
	case errors.Is(err, store.ErrNotFound):
		return 0, r.finishUpdate(ctx, cl)
	case err != nil:
		return 0, err
	case !u.Ordered:
		return 0, r.report(ctx, cl, func(tx *store.Tx, cl *Cluster) error { return r.orderVersion(tx, *cl, m, u) })
	}
	// Until the host has acted on the order, what answers is the boot before it.
	if acted, err := store.Load(ctx, r.executor.DB, m.hostHasActed); err != nil || !acted {
		return 0, err
	}
	seen, err := r.observe(ctx, m)
	if err != nil {
		return 0, err
	}
	u.Deadline = binding(u.Deadline, r.began)
	switch next, over := u.next(seen, r.Calls.Now()); {
	case over:
		return 0, r.report(ctx, cl, u.finish)
	case next != u:
		return 0, r.report(ctx, cl, func(tx *store.Tx, _ *Cluster) error { return upgrades.Update(tx, next) })
	case u.Deadline.IsZero():
		return 0, nil // the host's report wakes it
	}
	return pollWhileStarting(u.Deadline, r.Calls.Now()), nil
}

func (m Member) hostHasActed(tx *store.Tx) (bool, error) {
	machine, err := fleet.GetMachine(tx, m.ID)
	if err != nil {
		return false, err
	}
	status, err := fleet.GetStatus(tx, m.ID)
	return status.Generation == machine.Generation, err
}

// orderVersion changes the member's spec. Its host fetches the components while the old programs still serve.
func (r *reconciler) orderVersion(tx *store.Tx, cl Cluster, m Member, u upgrade) error {
	if u.Ordered = true; u.Failure == "" {
		cl.Version = u.Version
	}
	spec, err := r.memberSpec(tx, cl, m)
	if err != nil {
		return err
	}
	return errors.Join(fleet.SetSpec(tx, m.ID, spec), upgrades.Update(tx, u))
}

func (u upgrade) finish(tx *store.Tx, cl *Cluster) error {
	var failure *eksapi.UpdateError
	if cl.Status = Active; u.Failure == "" {
		cl.Version = u.Version
	} else {
		failure = &eksapi.UpdateError{
			ErrorCode: "Unknown", ResourceIDs: []string{cl.Name},
			ErrorMessage: "Kubernetes " + u.Version + " did not start, so the cluster stays on " + cl.Version + ". " + u.Failure,
		}
	}
	running, err := eksapi.RunningUpdate(tx, cl.ID)
	if err == nil && running != nil {
		err = eksapi.FinishUpdate(tx, running.ID, failure)
	}
	return errors.Join(err, upgrades.Delete(tx, cl.ID))
}
