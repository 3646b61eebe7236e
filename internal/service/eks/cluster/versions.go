package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/pinned"
	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

type (
	// VersionsInput is DescribeClusterVersions's request.
	VersionsInput struct {
		eksapi.Paging
		ClusterType     string
		DefaultOnly     bool
		IncludeAll      bool
		ClusterVersions []string
		Status          string
		VersionStatus   string
	}
	// VersionsOutput is DescribeClusterVersions's reply.
	VersionsOutput struct {
		ClusterVersions []Version
		NextToken       string
	}
	// Version is one Kubernetes version on the wire.
	Version struct {
		ClusterVersion           string
		ClusterType              string
		DefaultPlatformVersion   string
		DefaultVersion           bool
		ReleaseDate              time.Time
		EndOfStandardSupportDate time.Time
		EndOfExtendedSupportDate time.Time
		Status                   string
		VersionStatus            string
		KubernetesPatchVersion   string
	}
)

// DescribeClusterVersions lists the versions that Slipway provides, newest first. Their dates are
// AWS's. CreateCluster takes them all, so one that is past its dates is listed, as UNSUPPORTED.
func (*Service) DescribeClusterVersions(c *api.Call, in VersionsInput) (VersionsOutput, error) {
	if err := c.Authorize("eks:DescribeClusterVersions", "*"); err != nil {
		return VersionsOutput{}, err
	}
	if in.ClusterType != "" && in.ClusterType != "eks" {
		return VersionsOutput{}, api.NotBuilt("the clusterType %.64q", in.ClusterType)
	}
	var versions []Version
	for _, k := range pinned.Minors() {
		if v := describeVersion(k, c.Now); in.selects(v) {
			versions = append(versions, v)
		}
	}
	listing := fmt.Sprintf("DescribeClusterVersions/%t/%q/%s/%s", in.DefaultOnly, in.ClusterVersions, in.Status, in.VersionStatus)
	versions, next, err := eksapi.Page(c, listing, in.Paging, versions, newestFirst)
	return VersionsOutput{versions, next}, err
}

func newestFirst(v Version) string { return fmt.Sprintf("%012d", 1<<39-v.ReleaseDate.Unix()) }

func (in VersionsInput) selects(v Version) bool {
	return (!in.DefaultOnly || v.DefaultVersion) &&
		(len(in.ClusterVersions) == 0 || slices.Contains(in.ClusterVersions, v.ClusterVersion)) &&
		(in.Status == "" || in.Status == v.Status) &&
		(in.VersionStatus == "" || in.VersionStatus == v.VersionStatus)
}

func describeVersion(k pinned.Kubernetes, now time.Time) Version {
	status := "UNSUPPORTED"
	if now.Before(k.StandardSupport) {
		status = "STANDARD_SUPPORT"
	} else if now.Before(k.ExtendedSupport) {
		status = "EXTENDED_SUPPORT"
	}
	return Version{
		ClusterVersion: k.Minor, ClusterType: "eks", KubernetesPatchVersion: k.Patch,
		DefaultPlatformVersion: PlatformVersion, DefaultVersion: k.Minor == pinned.DefaultMinor,
		ReleaseDate: k.Released, EndOfStandardSupportDate: k.StandardSupport, EndOfExtendedSupportDate: k.ExtendedSupport,
		VersionStatus: status, Status: strings.ReplaceAll(strings.ToLower(status), "_", "-"),
	}
}
