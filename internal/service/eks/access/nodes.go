package access

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/access/awsauth"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/executor"
	"github.com/slipway-k8s/slipway/internal/store"
)

// maxEditAttempts bounds the retries of an edit of aws-auth that others keep overtaking.
const maxEditAttempts = 5

// AdmitNodeRole gives a node group's role an EC2_LINUX entry, unless it has an entry.
// While the mode is CONFIG_MAP, that entry neither shows nor counts. It asks for no permission.
func (s *Service) AdmitNodeRole(c *api.Call, cl cluster.Cluster, roleARN string) error {
	return s.admitRole(c, cl, roleARN, ec2Linux, byNodeGroup)
}

func (s *Service) admitRole(c *api.Call, cl cluster.Cluster, roleARN string, t entryType, by origin) error {
	role, err := s.config.IAM.Entity(c.Tx, roleARN)
	if errors.Is(err, store.ErrNotFound) {
		err = unknownPrincipal(roleARN)
	}
	if err != nil {
		return err
	}
	e, err := entryFor(c.Tx, cl.ID, roleARN)
	if errors.Is(err, store.ErrNotFound) {
		return addEntry(c, newEntry(cl, role.ARN, role.ID, t, by, c.Now), nil)
	}
	if err != nil || e.Origin != by || e.PrincipalID == role.ID {
		return err
	}
	// An earlier group's or profile's role was deleted and made again.
	e.PrincipalID, e.ModifiedAt = role.ID, c.Now
	return entries.Update(c.Tx, e)
}

// DismissNodeRole removes the entry that AdmitNodeRole made, and no other.
// Call it once no node group of the cluster has the role.
func (*Service) DismissNodeRole(tx *store.Tx, cl cluster.Cluster, roleARN string) error {
	return dismissRole(tx, cl, roleARN, byNodeGroup)
}

func dismissRole(tx *store.Tx, cl cluster.Cluster, roleARN string, by origin) error {
	e, err := entryFor(tx, cl.ID, roleARN)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || e.Origin != by {
		return err
	}
	return removeEntry(tx, e)
}

// MapNodeRole adds a node group's role to aws-auth, unless it is there or the mode is API.
// It leaves a mapRoles that does not parse as it is, and where no entry can stand in
// returns an error that wraps an *awsauth.Fault.
func (*Service) MapNodeRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error {
	return mapRole(ctx, e, cl, nodeMapping(roleARN))
}

func mapRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, m awsauth.Mapping) error {
	err := editRoles(ctx, e.Kube, cl, func(roles string) (string, error) { return awsauth.AddRole(roles, m) })
	if _, broken := errors.AsType[*awsauth.Fault](err); broken && cl.AuthenticationMode != cluster.ConfigMap {
		return nil
	}
	return err
}

// UnmapNodeRole undoes MapNodeRole. A mapRoles that does not parse maps nobody, and is left as it is.
func (*Service) UnmapNodeRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, roleARN string) error {
	return unmapRole(ctx, e, cl, nodeMapping(roleARN))
}

func unmapRole(ctx context.Context, e *executor.Executor, cl cluster.Cluster, m awsauth.Mapping) error {
	err := editRoles(ctx, e.Kube, cl, func(roles string) (string, error) { return awsauth.RemoveRole(roles, m) })
	if _, broken := errors.AsType[*awsauth.Fault](err); broken {
		return nil
	}
	return err
}

func nodeMapping(roleARN string) awsauth.Mapping {
	return awsauth.Mapping{ARN: awsauth.Canonical(roleARN), Username: instanceUser, Groups: []string{"system:bootstrappers", nodesGroup}}
}

func editRoles(ctx context.Context, kube *client.Client, cl cluster.Cluster, edit func(string) (string, error)) error {
	if cl.AuthenticationMode == cluster.API {
		return nil
	}
	for attempt := 1; ; attempt++ {
		err := editRolesOnce(ctx, client.ConfigMaps.In(kube, awsauth.Namespace), edit)
		if err == nil {
			return nil
		}
		if overtaken := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err); !overtaken || attempt == maxEditAttempts {
			return fmt.Errorf("editing the aws-auth ConfigMap: %w", err)
		}
	}
}

func editRolesOnce(ctx context.Context, configMaps client.Objects[corev1.ConfigMap], edit func(string) (string, error)) error {
	save := configMaps.Update
	object, err := configMaps.Get(ctx, awsauth.Name)
	if apierrors.IsNotFound(err) {
		save, object = configMaps.Create, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: awsauth.Name, Namespace: awsauth.Namespace}}
	} else if err != nil {
		return err
	}
	roles, err := edit(object.Data[awsauth.RolesKey])
	if err != nil || roles == object.Data[awsauth.RolesKey] {
		return err
	}
	if object.Data == nil {
		object.Data = map[string]string{}
	}
	object.Data[awsauth.RolesKey] = roles
	_, err = save(ctx, object)
	return err
}
