// Package cloudcontroller runs AWS's service controller for each cluster that has had a Service of the type
// LoadBalancer. The program has no release binary, so no other cluster waits for its build or pays for its memory.
// It has a machine of its own, because a member would have to reboot to gain a component.
package cloudcontroller

import (
	"embed"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

//go:embed *.sql
var migrations embed.FS

// Schema holds the controllers. It comes after the clusters'.
var Schema = store.Schema{Name: "eks_cloud_controller", Files: migrations}

// controller exists from a cluster's first LoadBalancer Service on.
type controller struct {
	ClusterID   string `db:"cluster_id"`
	MachineID   string `db:"machine_id"` // these three are empty while it has no machine
	InterfaceID string `db:"interface_id"`
	Version     string `db:"version"`
}

var controllers = store.NewTable[controller]("eks_cloud_controllers", "cluster_id")

// wanted is notified with a cluster's id when it first needs a controller.
const wanted store.Topic = "eks-cloud-controller"

// EC2 gives a machine its address.
type EC2 interface {
	CreateManagedInterface(c *api.Call, m ec2.ManagedInterface) (ec2.Interface, error)
	DeleteManagedInterface(c *api.Call, id string) error
}

// Sessions assumes roles.
type Sessions interface {
	AssumeForService(c *api.Call, r sts.ServiceRequest) (sts.Session, error)
}

// Service keeps the controllers. Every field is required.
type Service struct {
	DB       *store.DB
	Log      *slog.Logger
	Calls    api.Calls
	EC2      EC2
	Sessions Sessions
}

const (
	sessionDuration = 15 * time.Minute
	// The SDK asks again five minutes before the time that it was given, by the real clock. A short stay
	// in its cache keeps `slipway clock advance` from leaving it with an expired session for long.
	cachedUntil = 5*time.Minute + 20*time.Second
)

type credentials struct {
	AccessKeyID     string    `json:"AccessKeyId"`
	SecretAccessKey string    `json:"SecretAccessKey"`
	Token           string    `json:"Token"`
	Expiration      time.Time `json:"Expiration"`
}

type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// ServeCredentials gives a controller's machine a session of its cluster's role.
func (s Service) ServeCredentials(w http.ResponseWriter, r *http.Request, m fleet.Machine) {
	var session sts.Session
	err := s.DB.Write(r.Context(), func(tx *store.Tx) error {
		cl, err := cluster.Get(tx, m.Owner)
		if err != nil {
			return err
		}
		session, err = s.Sessions.AssumeForService(s.Calls.AsService(tx, eksapi.ServicePrincipal, cl.Scope), sts.ServiceRequest{
			Service: eksapi.ServicePrincipal, RoleARN: cl.RoleARN, SessionName: "EKS-service-controller", Duration: sessionDuration, SourceARN: cl.ARN(),
		})
		return err
	})
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	reply := json.NewEncoder(w) // a machine that left needs no answer
	if denial, ok := errors.AsType[*api.Error](err); ok {
		w.WriteHeader(http.StatusForbidden)
		_ = reply.Encode(refusal{denial.Code.Name, denial.Message})
	} else if err != nil {
		s.Log.Error("issuing a service controller's credentials", "machine", m.ID, "error", err)
		w.WriteHeader(http.StatusInternalServerError)
		_ = reply.Encode(refusal{"InternalFailure", "the server could not issue credentials; its log says why"})
	} else {
		_ = reply.Encode(credentials{session.AccessKeyID, session.Secret, session.Token, time.Now().Add(cachedUntil)})
	}
}
