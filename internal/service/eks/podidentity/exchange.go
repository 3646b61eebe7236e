package podidentity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/sts"
	"github.com/slipway-k8s/slipway/internal/store"
)

const sessionLength = 6 * time.Hour

type exchangeInput struct {
	ClusterName string `wire:",required"`
	Token       string `wire:",required"`
	// What the caller says of itself, if it does, must be true.
	EKSNodeName, InstanceID, Zone string

	Workload workload `wire:"-"`
	// Refusal is why the token proves no Workload. Only an authorized caller is told.
	Refusal error `wire:"-"`
}

type exchangeOutput struct {
	Audience               string
	Subject                struct{ Namespace, ServiceAccount string }
	PodIdentityAssociation struct{ AssociationARN, AssociationID string }
	AssumedRoleUser        struct{ ARN, AssumeRoleID string }
	Credentials            credentials
}

type credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	Expiration                                 time.Time
}

func (s *Service) prepareExchange(ctx context.Context, in *exchangeInput) error {
	in.Workload, in.Refusal = s.identify(ctx, in.Token)
	return nil
}

// exchange is AssumeRoleForPodIdentity.
func (s *Service) exchange(c *api.Call, in exchangeInput) (out exchangeOutput, err error) {
	cl, err := cluster.Open(c, "eks-auth:AssumeRoleForPodIdentity", in.ClusterName)
	if err != nil {
		return out, err
	}
	w := in.Workload
	switch {
	case !cl.Serving():
		return out, invalidRequest.Errorf("Cluster '%s' is %s.", cl.Name, cl.Status)
	case in.Refusal != nil:
		return out, in.Refusal
	case w.clusterID != cl.ID:
		return out, refuseToken(invalidToken, "The token was issued by another cluster than %s.", cl.Name)
	}
	if err := s.checkNode(c, cl, in); err != nil {
		return out, err
	}
	a, err := s.currentAssociation(c.Tx, cl, w)
	if err != nil {
		return out, err
	}
	session, err := s.assume(c, cl, a, w)
	if err != nil {
		return out, err
	}
	out.Audience, out.Subject.Namespace, out.Subject.ServiceAccount = Audience, w.namespace, w.serviceAccount
	out.PodIdentityAssociation.AssociationARN, out.PodIdentityAssociation.AssociationID = a.arn(cl), a.ID
	out.AssumedRoleUser.ARN, out.AssumedRoleUser.AssumeRoleID = session.Principal.ARN, session.Principal.UserID
	out.Credentials = credentials{session.AccessKeyID, session.Secret, session.Token, session.Expires}
	return out, nil
}

// checkNode keeps a token that has leaked from being used anywhere but on its pod's node.
func (s *Service) checkNode(c *api.Call, cl cluster.Cluster, in exchangeInput) error {
	w := in.Workload
	i, err := s.callingInstance(c, cl)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case err != nil || i.PrivateDNSName != w.node:
		refusal := accessDenied.Errorf("User: %s is not the node that runs the pod %s/%s.", c.Caller.ARN, w.namespace, w.pod.Name)
		return explained(refusal, "The pod is on the node %q, and only a session of that instance's role, named after the instance, may exchange its token.", w.node)
	case cmp.Or(in.EKSNodeName, w.node) != w.node, cmp.Or(in.InstanceID, i.ID) != i.ID, cmp.Or(in.Zone, i.Zone) != i.Zone:
		return api.InvalidParameter.Errorf("eksNodeName, instanceId and zone must be the caller's own: %s, %s and %s.", w.node, i.ID, i.Zone)
	}
	return nil
}

// callingInstance returns the running worker of the cluster that the caller is, or store.ErrNotFound.
func (s *Service) callingInstance(c *api.Call, cl cluster.Cluster) (ec2.Instance, error) {
	m, err := fleet.GetMachine(c.Tx, c.Caller.SessionName)
	if err != nil {
		return ec2.Instance{}, err
	}
	i, err := s.config.Instances.Instance(c.Tx, m.ID)
	if err != nil {
		return i, err
	}
	// Whoever assumes a role chooses the session's name, so the role must be the instance's too.
	profile, err := s.config.IAM.InstanceProfile(c.Tx, i.Scope.Account, i.InstanceProfileARN)
	if err == nil && (m.Owner != cl.ID || m.Desired != fleet.Run || profile.RoleARN != c.Caller.EntityARN) {
		err = store.ErrNotFound
	}
	return i, err
}

func (s *Service) currentAssociation(tx *store.Tx, cl cluster.Cluster, w workload) (association, error) {
	a, err := associationOf(tx, cl.ID, w.namespace, w.serviceAccount)
	if errors.Is(err, store.ErrNotFound) {
		return a, explained(resourceNotFound.Errorf("The token included in the request has no service account role association for it."),
			"Cluster %s has no Pod Identity association for the service account %s/%s. Make one with `aws eks create-pod-identity-association`.",
			cl.Name, w.namespace, w.serviceAccount)
	}
	if err != nil {
		return a, err
	}
	role, err := s.config.IAM.Role(tx, a.RoleARN)
	if errors.Is(err, store.ErrNotFound) || err == nil && role.ID != a.RoleID {
		return a, explained(accessDenied.Errorf("Unauthorized Exception! EKS does not have permissions to assume the associated role."),
			"The association %s was made for the role %s with the id %s, which has been deleted. A new role of that name does not inherit it: "+
				"give the role again with `aws eks update-pod-identity-association`.", a.ID, a.RoleARN, a.RoleID)
	}
	return a, err
}

// assume returns the target role's session if the association has one. If that is refused,
// the first session goes with the transaction.
func (s *Service) assume(c *api.Call, cl cluster.Cluster, a association, w workload) (sts.Session, error) {
	request := sts.ServiceRequest{
		Service: Audience, RoleARN: a.RoleARN, Duration: sessionLength, SourceARN: cl.ARN(),
		SessionName: fmt.Sprintf("eks-%.10s-%.10s-%s", cl.Name, w.pod.Name, uuid.NewString()), // at most STS's 64 characters
	}
	if !a.DisableSessionTags {
		request.Tags = sessionTags(cl, w)
		request.TransitiveTags = slices.Sorted(maps.Keys(request.Tags))
	}
	if a.TargetRoleARN == "" {
		request.Policy = a.Policy
	}
	first, err := s.config.Sessions.AssumeForService(c, request)
	if err != nil || a.TargetRoleARN == "" {
		return first, denied(err, "associated", a.RoleARN, w)
	}
	target, err := s.config.Sessions.AssumeChained(c, sts.ChainRequest{From: first, RoleARN: a.TargetRoleARN, ExternalID: a.externalID(cl), Policy: a.Policy})
	if err != nil {
		return target, denied(err, "target", a.TargetRoleARN, w)
	}
	return target, s.config.Sessions.EndSession(c.Tx, first.AccessKeyID)
}

func sessionTags(cl cluster.Cluster, w workload) map[string]string {
	return map[string]string{
		"eks-cluster-arn": cl.ARN(), "eks-cluster-name": cl.Name,
		"kubernetes-namespace": w.namespace, "kubernetes-service-account": w.serviceAccount,
		"kubernetes-pod-name": w.pod.Name, "kubernetes-pod-uid": string(w.pod.UID),
	}
}

// denied puts a refusal by STS into EKS Auth's words, and passes on anything else.
func denied(err error, which, roleARN string, w workload) error {
	cause, refused := errors.AsType[*api.Error](err)
	if !refused {
		return err
	}
	return explained(accessDenied.Errorf("Unauthorized Exception! EKS does not have permissions to assume the %s role.", which),
		"The pod %s/%s could not get its %s role %s. %s\n\n%s", w.namespace, w.pod.Name, which, roleARN, cause.Message, cause.Explanation)
}
