package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/slipway-k8s/slipway/internal/aws/awsclient"
	"github.com/slipway-k8s/slipway/test/harness"
)

// volumeLab is a cluster with one node and the EBS driver, whose role may do nothing yet.
type volumeLab struct{ roleCluster }

func newVolumeLab(t *testing.T, s *harness.Server) volumeLab {
	cl := s.CreateCluster("demo")
	described := cl.Describe()
	l := volumeLab{roleCluster{cl, t, *described.Identity.Oidc.Issuer, strings.Split(*described.Arn, ":")[4]}}
	l.EC2("CreateLaunchTemplate", url.Values{"LaunchTemplateName": {"nodes"}, "LaunchTemplateData.InstanceType": {"t3.medium"}}, nil)
	l.BeginNodegroup("nodes", 1, harness.InOneZone, func(in *eks.CreateNodegroupInput) {
		in.LaunchTemplate = &types.LaunchTemplateSpecification{Name: new("nodes")}
	})
	l.LoadApp()
	l.Slipway("image", "load", l.AppArchive("public.ecr.aws/nginx/nginx:stable"))
	_, err := l.IAM().CreateOpenIDConnectProvider(t.Context(), &iam.CreateOpenIDConnectProviderInput{Url: &l.issuer, ClientIDList: []string{"sts.amazonaws.com"}})
	harness.Check(t, err)
	l.AwaitNodegroup("nodes")
	driver := addonOf(t, cl, "aws-ebs-csi-driver")
	driver.create(eks.CreateAddonInput{ServiceAccountRoleArn: new(l.driverRole())})
	driver.settles(types.AddonStatusActive)
	l.Kubectl("apply", "-f", filepath.Join(harness.Repository(t), "examples", "volumes"))
	return l
}

func (l volumeLab) driverRole(policies ...string) string {
	return l.Role("ebs", l.trustSubject("kube-system", "ebs-csi-controller-sa"), policies...)
}

func (l volumeLab) permitDriver() { l.driverRole("service-role/AmazonEBSCSIDriverPolicy") }

// awaitOutput waits until kubectl prints the text.
func (l volumeLab) awaitOutput(text string, args ...string) {
	l.t.Helper()
	harness.Eventually(l.t, fmt.Sprintf("kubectl %v to say %q", args, text), func() error {
		if got := l.Kubectl(args...); !strings.Contains(got, text) {
			return fmt.Errorf("it says %s", got)
		}
		return nil
	})
}

func (l volumeLab) requireData(app string) {
	l.t.Helper()
	harness.Eventually(l.t, app+" to have its data", func() error {
		result := l.Exec("default", app+"-0", "cat", "/data/note").Try()
		if err := result.Err(); err != nil {
			return err
		}
		return harness.Equal(result.Stdout, "kept")
	})
}

// outgrow writes some data to an app's volume of 1 GiB, finds it too small, and asks for more.
func (l volumeLab) outgrow(app string) {
	l.t.Helper()
	l.AwaitPods("default", "app="+app, 1)
	l.Exec("default", app+"-0", "write", "/data/note", "kept").Must()
	l.Exec("default", app+"-0", "fill", "/data/big", "1200").MustFail("no space left")
	l.Kubectl("patch", "pvc", "data-"+app+"-0", "-p", `{"spec":{"resources":{"requests":{"storage":"2Gi"}}}}`)
}

func (l volumeLab) requireGrown(app string) {
	l.t.Helper()
	l.awaitOutput("2Gi", "get", "pvc", "data-"+app+"-0", "-o", "jsonpath={.status.capacity.storage}")
	l.AwaitPods("default", "app="+app, 1)
	l.Exec("default", app+"-0", "fill", "/data/big", "1200").Must()
	l.requireData(app)
}

func (l volumeLab) volumes() []string {
	var reply struct {
		IDs []string `xml:"volumeSet>item>volumeId"`
	}
	l.EC2("DescribeVolumes", nil, &reply)
	return reply.IDs
}

func (l volumeLab) loopDevices() (n int) {
	records, err := filepath.Glob("/sys/block/loop*/loop/backing_file")
	harness.Check(l.t, err)
	for _, record := range records {
		if path, _ := os.ReadFile(record); strings.HasPrefix(string(path), l.DataDir) {
			n++
		}
	}
	return n
}

func TestAStatefulSetKeepsAndGrowsItsVolume(t *testing.T) {
	t.Parallel()
	l := newVolumeLab(t, harness.Start(t))
	l.awaitOutput("not authorized to perform: ec2:CreateVolume", "describe", "pvc")
	l.why("ec2:CreateVolume", "assumed-role/ebs/")
	l.permitDriver()
	l.outgrow("store")
	l.Kubectl("annotate", "pod", "store-0", "nudge=1") // the kubelet would otherwise look within a minute
	l.requireGrown("store")

	err := l.Query().Query(t.Context(), "ec2", awsclient.EC2Version, "DeleteVolume", url.Values{"VolumeId": l.volumes()}, nil)
	harness.Check(t, harness.Equal(harness.ErrorCode(err), "VolumeInUse"))
	l.Kill()
	l.Restart()
	l.Kubectl("delete", "pod", "store-0")
	l.requireData("store")

	harness.Check(t, harness.Equal(l.loopDevices(), 1))
	l.Slipway("down", "--purge")
	harness.Check(t, harness.Equal(l.loopDevices(), 0))
}
