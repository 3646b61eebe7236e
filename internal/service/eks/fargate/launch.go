package fargate

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/kube/worker"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// joinTimeout is how long a worker has to become Ready, once its host has started it, before its pod gets another.
const joinTimeout = 5 * time.Minute

// launch gives a pod a worker of the profile that its label names. It judges the profile again,
// since anybody can name the scheduler in a pod. It refuses with an *api.Error.
func (s *Service) launch(tx *store.Tx, clusterID string, pod *corev1.Pod, size worker.Size) error {
	cl, err := cluster.Get(tx, clusterID)
	if err != nil {
		return err
	}
	p, err := s.profileOf(tx, cl, pod)
	if err != nil {
		return err
	}
	c := s.Calls.AsService(tx, servicePrincipal, cl.Scope)
	eni, err := s.attach(c, cl, p, pod)
	if err != nil {
		return err
	}
	w := podWorker{
		ID: "f-" + api.RandomHex(17), ClusterID: cl.ID, ProfileID: p.ID, Namespace: pod.Namespace, PodName: pod.Name, PodUID: pod.UID,
		NodeName: nodePrefix + eni.PrivateDNSName(), InterfaceID: eni.ID, Capacity: spell(size),
	}
	spec, err := s.machineSpec(tx, cl, w.NodeName, eni, size)
	if err != nil {
		return err
	}
	if err := workers.Insert(tx, w); err != nil {
		return err
	}
	m := fleet.Machine{ID: w.ID, Kind: fleet.Worker, Owner: cl.ID, Network: cl.VPCID, Address: eni.Address, PodAddresses: eni.Secondary}
	return fleet.CreateMachine(tx, m, spec)
}

func (s *Service) profileOf(tx *store.Tx, cl cluster.Cluster, pod *corev1.Pod) (profile, error) {
	all, err := profilesOf(tx, cl.ID)
	if err != nil {
		return profile{}, err
	}
	matching := candidates(all, pod.ObjectMeta)
	if len(matching) == 0 || matching[0].label() != pod.Labels[profileLabel] {
		return profile{}, eksapi.InvalidRequest.Errorf("Misconfigured Fargate Profile: the label %s=%q names no ACTIVE profile that matches the pod.", profileLabel, pod.Labels[profileLabel])
	}
	return matching[0], eksapi.Restate(s.checkRole(tx, cl, matching[0]), "Misconfigured Fargate Profile: ")
}

// attach takes two addresses, the node's and the pod's, from any of the profile's subnets that has them and suits the pod.
func (s *Service) attach(c *api.Call, cl cluster.Cluster, p profile, pod *corev1.Pod) (ec2.Interface, error) {
	var refusals []string
	for _, i := range rand.Perm(len(p.SubnetIDs)) { //nolint:gosec // it only spreads pods over zones
		subnet, err := s.EC2.Subnet(c.Tx, p.SubnetIDs[i])
		if errors.Is(err, store.ErrNotFound) {
			refusals = append(refusals, "The subnet "+p.SubnetIDs[i]+" no longer exists.")
			continue
		} else if err != nil {
			return ec2.Interface{}, err
		}
		if !acceptsZone(pod, cl.Scope.Region, subnet.Zone) {
			continue
		}
		eni, err := s.EC2.CreateManagedInterface(c, ec2.ManagedInterface{
			SubnetID: subnet.ID, Description: "Fargate pod " + pod.Namespace + "/" + pod.Name, GroupIDs: []string{cl.ClusterGroupID}, Secondary: 1,
		})
		refusal, err := refusalOf(err)
		if refusal == "" {
			return eni, err
		}
		refusals = append(refusals, refusal)
	}
	if len(refusals) == 0 {
		return ec2.Interface{}, eksapi.InvalidRequest.Errorf("MatchNodeSelector failed: Fargate profile %s cannot satisfy pod's node selector/affinity requirements", p.Name)
	}
	// Sorted, the message is the same at each attempt, and is reported once.
	slices.Sort(refusals)
	return ec2.Interface{}, eksapi.InvalidRequest.Errorf("No subnet of Fargate profile %s can take the pod. %s", p.Name, strings.Join(refusals, " "))
}

// machineSpec is written once, so a worker keeps its version when its cluster is upgraded.
func (s *Service) machineSpec(tx *store.Tx, cl cluster.Cluster, nodeName string, eni ec2.Interface, size worker.Size) (fleet.Spec, error) {
	w, err := s.Booter.SelfContained(tx, cl, nodeName, eni)
	if err != nil {
		return fleet.Spec{}, err
	}
	w.ProviderID = fmt.Sprintf("aws:///%s/%s-%s/%s", eni.Zone, api.RandomHex(10), api.RandomHex(32), nodeName)
	w.Labels[computeTypeKey] = computeType
	w.Taints = []corev1.Taint{{Key: computeTypeKey, Value: computeType, Effect: corev1.TaintEffectNoSchedule}}
	w.Size, w.MaxPods = size, 1
	// The pod gets all that it was sized by.
	w.Tuning.KubeReserved = map[string]resource.Quantity{"cpu": {}, "memory": *resource.NewQuantity(overheadMiB<<20, resource.BinarySI)}
	w.Tuning.EvictionHard = map[string]string{"memory.available": "0%"}
	return worker.Spec(w)
}
