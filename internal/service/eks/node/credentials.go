package node

import (
	"encoding/json"
	"errors"
	"net/http"
	"path"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

// ServeCredentials answers nodetoken.Path for an authenticated machine with a session of its
// instance's role. Nothing in the request has a say in whose that is.
func (s *Service) ServeCredentials(w http.ResponseWriter, r *http.Request, m fleet.Machine) {
	var session sts.Session
	err := s.config.DB.Write(r.Context(), func(tx *store.Tx) (err error) {
		session, err = s.assumeInstanceRole(tx, m.ID)
		return err
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		http.Error(w, refusal.Message, http.StatusForbidden)
		return
	}
	if err != nil {
		s.config.Log.Error("issuing an instance's credentials", "machine", m.ID, "error", err)
		http.Error(w, "the server could not issue credentials; its log says why", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	// A machine that left needs no answer.
	_ = json.NewEncoder(w).Encode(nodetoken.Credentials{
		AccessKeyID: session.AccessKeyID, SecretAccessKey: session.Secret, SessionToken: session.Token,
		RoleName: path.Base(session.Principal.EntityARN), Expiration: session.Expires,
	})
}

func (s *Service) assumeInstanceRole(tx *store.Tx, machineID string) (sts.Session, error) {
	i, err := s.config.EC2.Instance(tx, machineID)
	if errors.Is(err, store.ErrNotFound) {
		if session, err := s.fargate().AssumeExecutionRole(tx, machineID); !errors.Is(err, store.ErrNotFound) {
			return session, err
		}
		return sts.Session{}, api.AccessDenied.Errorf("The machine %s is no EC2 instance, so it has no role.", machineID)
	}
	if err != nil {
		return sts.Session{}, err
	}
	profile, err := s.config.IAM.InstanceProfile(tx, i.Scope.Account, i.InstanceProfileARN)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return sts.Session{}, err
	}
	// A profile that was made again under the same name is not the one that the instance was given.
	if profile.RoleARN == "" || profile.ID != i.InstanceProfileID {
		return sts.Session{}, api.AccessDenied.Errorf("The instance profile %q of %s is gone or holds no role.", i.InstanceProfileARN, i.ID)
	}
	return s.config.Sessions.AssumeForService(s.config.Calls.AsService(tx, RolePrincipal, i.Scope), sts.ServiceRequest{
		Service: RolePrincipal, RoleARN: profile.RoleARN, SessionName: i.ID, SourceARN: i.Scope.ARN("ec2", "instance/"+i.ID),
	})
}
