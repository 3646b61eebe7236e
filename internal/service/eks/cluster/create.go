package cluster

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/ec2"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
	"github.com/slipway-k8s/slipway/internal/store"
)

// CreateInput is CreateCluster's request.
type CreateInput struct {
	Name    string `wire:",required"`
	RoleARN string `wire:",required"`
	Version string
	Options
	AccessConfig               *AccessConfig
	BootstrapSelfManagedAddons *bool
	EncryptionConfig           []EncryptionConfig
	Tags                       map[string]string
	ClientRequestToken         string
}

// AccessConfig is a cluster's access settings.
type AccessConfig struct {
	AuthenticationMode                      AuthenticationMode
	BootstrapClusterCreatorAdminPermissions *bool
}

func (in CreateInput) version() string { return cmp.Or(in.Version, pinned.DefaultMinor) }

func (in CreateInput) mode() AuthenticationMode {
	return cmp.Or(orZero(in.AccessConfig).AuthenticationMode, ConfigMap)
}

func (in CreateInput) creatorAdmin() bool {
	return onByDefault(orZero(in.AccessConfig).BootstrapClusterCreatorAdminPermissions)
}

func onByDefault(b *bool) bool { return b == nil || *b }

func boolKey(name string, value bool) api.Key { return api.NewKey(name, strconv.FormatBool(value)) }

func (in CreateInput) conditionKeys() []api.Key {
	keys := append(api.RequestTagKeys(in.Tags),
		api.NewKey("eks:kubernetesVersion", in.version()),
		api.NewKey("eks:authenticationMode", string(in.mode())),
		boolKey("eks:bootstrapClusterCreatorAdminPermissions", in.creatorAdmin()),
		boolKey("eks:bootstrapSelfManagedAddons", onByDefault(in.BootstrapSelfManagedAddons)),
	)
	return slices.Concat(keys, in.Options.conditionKeys(), encryptionKeys(in.EncryptionConfig))
}

// conditionKeys has a key for each option that the request sets.
func (o Options) conditionKeys() []api.Key {
	var keys []api.Key
	vpc := orZero(o.ResourcesVPCConfig)
	for name, value := range map[string]*bool{
		"eks:endpointPublicAccess":        vpc.EndpointPublicAccess,
		"eks:endpointPrivateAccess":       vpc.EndpointPrivateAccess,
		"eks:deletionProtection":          o.DeletionProtection,
		"eks:zonalShiftEnabled":           orZero(o.ZonalShiftConfig).Enabled,
		"eks:computeConfigEnabled":        orZero(o.ComputeConfig).Enabled,
		"eks:blockStorageEnabled":         orZero(orZero(o.StorageConfig).BlockStorage).Enabled,
		"eks:elasticLoadBalancingEnabled": orZero(orZero(o.KubernetesNetworkConfig).ElasticLoadBalancing).Enabled,
	} {
		if value != nil {
			keys = append(keys, boolKey(name, *value))
		}
	}
	for _, setup := range orZero(o.Logging).ClusterLogging {
		for _, t := range setup.Types {
			keys = append(keys, boolKey("eks:loggingType/"+string(t), orZero(setup.Enabled)))
		}
	}
	if support := orZero(o.UpgradePolicy).SupportType; support != "" {
		keys = append(keys, api.NewKey("eks:supportType", support))
	}
	if tier := orZero(o.ControlPlaneScalingConfig).Tier; tier != "" {
		keys = append(keys, api.NewKey("eks:controlPlaneScalingTier", tier))
	}
	return keys
}

// CreateCluster stores the intent. The reconciler then starts the control plane.
func (s *Service) CreateCluster(c *api.Call, in CreateInput) (Output, error) {
	if err := c.Authorize("eks:CreateCluster", ARN(c.Scope, in.Name), in.conditionKeys()...); err != nil {
		return Output{}, err
	}
	cl, err := eksapi.Create(c, api.ClientToken{Operation: "CreateCluster", Token: in.ClientRequestToken, Arguments: in},
		func(id string) (Cluster, error) { return Get(c.Tx, id) },
		func() (Cluster, string, error) {
			cl, err := s.create(c, in)
			return cl, cl.ID, err
		})
	if err != nil {
		return Output{}, err
	}
	out, err := describe(c.Tx, cl)
	out.Cluster.AccessConfig.BootstrapClusterCreatorAdminPermissions = new(in.creatorAdmin())
	return out, err
}

func (s *Service) create(c *api.Call, in CreateInput) (Cluster, error) {
	if err := s.validate(c, in); err != nil {
		return Cluster{}, err
	}
	vpcConfig := orZero(in.ResourcesVPCConfig)
	vpc, err := s.readNetwork(c, in.Name, in.RoleARN, vpcConfig)
	if err != nil {
		return Cluster{}, err
	}
	cl := Cluster{
		Scope: c.Scope, Name: in.Name, Status: Creating, Generation: 1, CreatedAt: c.Now,
		Version: in.version(), Members: max(s.config.Members, 1), RoleARN: in.RoleARN,
		VPCID: vpc.ID, SubnetIDs: vpcConfig.SubnetIDs, SecurityGroupIDs: vpcConfig.SecurityGroupIDs,
		PublicEndpoint: true, PublicCIDRs: []netip.Prefix{everywhere}, AuthenticationMode: in.mode(),
		SelfManagedAddons: onByDefault(in.BootstrapSelfManagedAddons), SupportType: "EXTENDED", ScalingTier: "standard",
	}
	cl.Logs = cl.Logs.then(orZero(in.Logging), time.Time{})
	if cl.ServiceCIDR, err = serviceRange(orZero(in.KubernetesNetworkConfig).ServiceIPv4CIDR, vpc.CIDR); err != nil {
		return Cluster{}, err
	}
	if err := cmp.Or(vpcConfig.applyAccess(c.Tx, &cl), in.applyStored(&cl)); err != nil {
		return Cluster{}, err
	}
	if err := s.insert(c, &cl, in); err != nil {
		return Cluster{}, err
	}
	if len(in.EncryptionConfig) > 0 {
		if err := s.addEncryption(c, cl, in.EncryptionConfig, encrypted); err != nil {
			return Cluster{}, err
		}
	}
	for _, h := range s.config.Hooks {
		if h.Created != nil {
			if err := h.Created(c, cl, in.creatorAdmin()); err != nil {
				return Cluster{}, err
			}
		}
	}
	return cl, nil
}

func (s *Service) validate(c *api.Call, in CreateInput) error {
	if err := cmp.Or(eksapi.CheckName("name", in.Name, 100), in.refuseUnbuilt(), orZero(in.Logging).check(), s.checkVersion(in.version())); err != nil {
		return err
	}
	if in.mode() == ConfigMap && !in.creatorAdmin() {
		return eksapi.InvalidParameter.Errorf("bootstrapClusterCreatorAdminPermissions must be true if cluster authentication mode is set to CONFIG_MAP")
	}
	if err := eksapi.PassRole(c, "roleArn", in.RoleARN, eksapi.ServicePrincipal); err != nil {
		return err
	}
	if _, err := Named(c.Tx, c.Scope, in.Name); err == nil {
		return eksapi.ResourceInUse.Errorf("Cluster already exists with name: %s", in.Name).With("clusterName", in.Name)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	count, err := clusters.Count(c.Tx, "WHERE scope = $1", c.Scope)
	if err != nil {
		return err
	}
	return clusterQuota.Check(c.Tx, count+1, eksapi.LimitExceeded)
}

func (s *Service) checkVersion(minor string) error {
	k, ok := pinned.Minor(minor)
	if !ok {
		return eksapi.InvalidParameter.Errorf("unsupported Kubernetes version %.32s; Slipway provides %s", minor, strings.Join(pinned.MinorNames(), ", "))
	}
	for _, component := range k.MemberComponents() {
		if err := s.config.Obtainable(component); err != nil {
			return eksapi.InvalidParameter.Errorf("Kubernetes version %s cannot be provided: %s", minor, err)
		}
	}
	return nil
}

func (s *Service) insert(c *api.Call, cl *Cluster, in CreateInput) error {
	id, err := s.config.identityFor(c.Tx, *cl, len(in.EncryptionConfig) > 0)
	if err != nil {
		return err
	}
	cl.ID, cl.CACertificate, cl.Issuer = id.ClusterID, id.CACertificate, id.Issuer
	name := "eks-cluster-sg-" + cl.Name + "-" + numericSuffix(cl.ID)
	cl.ClusterGroupID, err = s.config.Network.CreateManagedGroup(c, ec2.ManagedGroup{
		VPCID: cl.VPCID, Name: name,
		Description: "EKS created security group applied to ENI that is attached to EKS Control Plane master nodes, as well as any managed workloads.",
		Tags:        map[string]string{"Name": name, "kubernetes.io/cluster/" + cl.Name: "owned", "aws:eks:cluster-name": cl.Name},
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return eksapi.LimitExceeded.Errorf("The cluster security group cannot be created: %s", refusal.Message)
	} else if err != nil {
		return err
	}
	if err := clusters.Insert(c.Tx, *cl); err != nil {
		return err
	}
	if err := clusterSecrets.Insert(c.Tx, id.secrets); err != nil {
		return err
	}
	c.Tx.Notify(Changed, cl.ID)
	return eksapi.AddResource(c, cl.ID, cl.ARN(), in.Tags)
}

// numericSuffix ends the security group's name in digits, as on AWS.
func numericSuffix(id string) string {
	n, _ := strconv.ParseUint(id[:7], 16, 32)
	return strconv.FormatUint(n, 10)
}
