package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/controlplane/repair"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

const versionUpdate = "VersionUpdate"

// upgrade is a control plane's move to the next minor version. The cluster's row keeps the old one until it has succeeded.
type upgrade struct {
	ClusterID string    `db:"cluster_id"`
	Version   string    `db:"version"`
	Deadline  time.Time `db:"deadline"` // of the member that is changing; zero until it has started again
	Failure   string    `db:"failure"`  // set while the members return to the old version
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
// and whether to give up: a member that cannot return to the old version becomes a health issue.
func (u upgrade) next(seen observation, now time.Time) (_ upgrade, hopeless bool) {
	switch next := nextStep(seen, u.Deadline, now); {
	case next.kind == startDeadline:
		u.Deadline = now.Add(creationTime)
	case next.kind == stopDeadline:
		u.Deadline = time.Time{}
	case next.kind == fail && u.Failure == "":
		u.Failure, u.Deadline = next.issue.message, time.Time{}
	case next.kind == fail:
		return u, true
	}
	return u, false
}

// wantedVersion is the upgrade's for as long as that goes well.
func wantedVersion(tx *store.Tx, cl Cluster) (string, error) {
	u, err := upgrades.Get(tx, cl.ID)
	if errors.Is(err, store.ErrNotFound) || u.Failure != "" {
		return cl.Version, nil
	}
	return u.Version, err
}

// followUpdate ends the running update once the members have whatever spec it asks for.
func (r *reconciler) followUpdate(ctx context.Context, cl Cluster, p plane) (time.Duration, error) {
	u, err := store.Load(ctx, r.executor.DB, func(tx *store.Tx) (upgrade, error) { return upgrades.Get(tx, cl.ID) })
	switch {
	case errors.Is(err, store.ErrNotFound) && p.current():
		return r.settleUpdate(ctx, cl, p)
	case errors.Is(err, store.ErrNotFound):
		return memberPoll, nil
	case err != nil:
		return 0, err
	case p.locked != issue{}:
		return memberPoll, nil // nobody can tell which members are outdated
	case p.current():
		return 0, r.report(ctx, cl, u.finish)
	}
	return r.followUpgrade(ctx, cl, p, u)
}

// followUpgrade watches the member that is changing its version. Its host fetches the components while the old programs still serve.
func (r *reconciler) followUpgrade(ctx context.Context, cl Cluster, p plane, u upgrade) (time.Duration, error) {
	u.Deadline = binding(u.Deadline, r.began)
	next, hopeless := u, false
	if i := slices.IndexFunc(p.members, func(s sighting) bool { return s.Roll == repair.Told && s.acted && !s.outdated && !s.gone }); i >= 0 {
		next, hopeless = u.next(p.members[i].seen, r.Calls.Now())
	} else {
		next.Deadline = time.Time{}
	}
	switch {
	case hopeless:
		return 0, r.report(ctx, cl, u.finish)
	case next != u:
		return 0, r.report(ctx, cl, func(tx *store.Tx, _ *Cluster) error { return upgrades.Update(tx, next) })
	case u.Deadline.IsZero():
		return memberPoll, nil
	}
	return pollWhileStarting(cl, u.Deadline, r.Calls.Now()), nil
}

func (u upgrade) finish(tx *store.Tx, cl *Cluster) error {
	var failure *eksapi.UpdateError
	if u.Failure == "" {
		cl.Version = u.Version
	} else {
		failure = &eksapi.UpdateError{
			ErrorCode: "Unknown", ResourceIDs: []string{cl.Name},
			ErrorMessage: "Kubernetes " + u.Version + " did not start, so the cluster stays on " + cl.Version + ". " + u.Failure,
		}
	}
	return errors.Join(endUpdate(tx, cl, failure), upgrades.Delete(tx, cl.ID))
}
