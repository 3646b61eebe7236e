package addon

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/eks/addon/bundle"
	"github.com/slipway-k8s/slipway/internal/service/eks/cluster"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

type (
	// VersionsInput is DescribeAddonVersions's request.
	VersionsInput struct {
		AddonName, KubernetesVersion string
		Types, Publishers, Owners    []string
		eksapi.Paging
	}
	// VersionsOutput is DescribeAddonVersions's reply.
	VersionsOutput struct {
		Addons    []Info `wire:",always"`
		NextToken string
	}
	// Info is one add-on in the catalogue.
	Info struct {
		AddonName, Type, Publisher, Owner, DefaultNamespace string
		AddonVersions                                       []VersionInfo
	}
	// VersionInfo is one version of it.
	VersionInfo struct {
		AddonVersion                                  string
		Architecture, ComputeTypes                    []string
		Compatibilities                               []Compatibility
		RequiresConfiguration, RequiresIAMPermissions bool
	}
	// Compatibility is a Kubernetes version that it fits.
	Compatibility struct {
		ClusterVersion   string
		PlatformVersions []string
		DefaultVersion   bool
	}
)

type (
	// ConfigurationInput is DescribeAddonConfiguration's request.
	ConfigurationInput struct {
		AddonName    string `wire:",required"`
		AddonVersion string `wire:",required"`
	}
	// ConfigurationOutput is DescribeAddonConfiguration's reply.
	ConfigurationOutput struct {
		AddonName, AddonVersion, ConfigurationSchema string
		PodIdentityConfiguration                     []Recommendation
	}
	// Recommendation names the policies for one of its service accounts.
	Recommendation struct {
		ServiceAccount             string
		RecommendedManagedPolicies []string
	}
)

// DescribeAddonVersions lists the add-ons that can be created, each with its newest version first.
func (s *Service) DescribeAddonVersions(c *api.Call, in VersionsInput) (out VersionsOutput, err error) {
	if err := c.Authorize("eks:DescribeAddonVersions", "*"); err != nil {
		return out, err
	}
	var infos []Info
	for _, b := range s.catalog {
		if info := infoOf(b, in.KubernetesVersion); in.selects(b) && len(info.AddonVersions) > 0 {
			infos = append(infos, info)
		}
	}
	listing := fmt.Sprintf("DescribeAddonVersions/%q", []any{in.AddonName, in.KubernetesVersion, in.Types, in.Publishers, in.Owners})
	out.Addons, out.NextToken, err = eksapi.Page(c, listing, in.Paging, infos, func(i Info) string { return i.AddonName })
	return out, err
}

func (in VersionsInput) selects(b *bundle.Bundle) bool {
	among := func(wanted []string, value string) bool { return len(wanted) == 0 || slices.Contains(wanted, value) }
	return (in.AddonName == "" || in.AddonName == b.Name) && among(in.Types, b.Type) && among(in.Publishers, b.Publisher) && among(in.Owners, b.Owner)
}

// infoOf describes the versions that fit a Kubernetes version, or any if that is empty.
func infoOf(b *bundle.Bundle, kubernetes string) Info {
	info := Info{AddonName: b.Name, Type: b.Type, Publisher: b.Publisher, Owner: b.Owner, DefaultNamespace: b.Namespace}
	computeTypes := []string{"ec2"}
	if b.Fargate {
		computeTypes = append(computeTypes, "fargate")
	}
	for _, v := range b.Versions {
		version := VersionInfo{
			AddonVersion: v.Name, Architecture: []string{runtime.GOARCH}, ComputeTypes: computeTypes,
			RequiresConfiguration: b.RequiresConfiguration(), RequiresIAMPermissions: len(b.RecommendedPolicies) > 0,
		}
		for _, minor := range pinned.MinorNames() {
			if preferred, _ := b.DefaultVersion(minor); v.Fits(minor) && (kubernetes == "" || kubernetes == minor) {
				version.Compatibilities = append(version.Compatibilities, Compatibility{minor, []string{"*"}, preferred.Name == v.Name})
			}
		}
		if len(version.Compatibilities) > 0 {
			info.AddonVersions = append(info.AddonVersions, version)
		}
	}
	return info
}

// DescribeAddonConfiguration returns the JSON schema of a version's configuration values.
func (s *Service) DescribeAddonConfiguration(c *api.Call, in ConfigurationInput) (ConfigurationOutput, error) {
	if err := c.Authorize("eks:DescribeAddonConfiguration", "*"); err != nil {
		return ConfigurationOutput{}, err
	}
	b, err := s.bundleNamed(in.AddonName)
	if err != nil {
		return ConfigurationOutput{}, err
	}
	if _, ok := b.FindVersion(in.AddonVersion); !ok {
		return ConfigurationOutput{}, eksapi.InvalidParameter.Errorf("Addon version specified is not supported: %s has no version %.100q.", b.Name, in.AddonVersion)
	}
	out := ConfigurationOutput{AddonName: b.Name, AddonVersion: in.AddonVersion, ConfigurationSchema: b.Schema}
	for _, account := range slices.Sorted(maps.Keys(b.RecommendedPolicies)) {
		out.PodIdentityConfiguration = append(out.PodIdentityConfiguration, Recommendation{account, b.RecommendedPolicies[account]})
	}
	return out, nil
}

// choose returns the version of this name, or the default one if the name is empty, provided that it fits the cluster.
func (s *Service) choose(cl cluster.Cluster, name, versionName string) (*bundle.Bundle, bundle.Version, error) {
	b, err := s.bundleNamed(name)
	if err != nil {
		return nil, bundle.Version{}, err
	}
	preferred, ok := b.DefaultVersion(cl.Version)
	if !ok {
		return nil, bundle.Version{}, eksapi.InvalidParameter.Errorf("Addon specified is not supported: %s has no version for Kubernetes %s.", name, cl.Version)
	}
	version, ok := b.FindVersion(cmp.Or(versionName, preferred.Name))
	if !ok || !version.Fits(cl.Version) {
		return nil, bundle.Version{}, eksapi.InvalidParameter.Errorf(
			"Addon version specified is not supported: %s has no version %.100q for Kubernetes %s. Its default there is %s.", name, versionName, cl.Version, preferred.Name)
	}
	return b, version, nil
}

func (s *Service) bundleNamed(name string) (*bundle.Bundle, error) {
	b := s.catalog[name]
	if b == nil {
		return nil, eksapi.InvalidParameter.Errorf("Addon specified is not supported: %.100q is not one of %s.", name, strings.Join(slices.Sorted(maps.Keys(s.catalog)), ", "))
	}
	return b, nil
}
