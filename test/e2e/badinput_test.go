package e2e

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/slipway-k8s/slipway/test/harness"
)

func TestRefusedClusterNamesTheCauseAndLeavesNothing(t *testing.T) {
	c := harness.Shared(t)
	valid, nodeRole := *c.ClusterInput("refused"), c.NodeRole()
	wrongKey := c.Keys()
	wrongKey.SecretAccessKey = strings.Repeat("x", 40)
	before := inventory(t, c.Server)

	for _, test := range []struct {
		name        string
		client      *eks.Client
		edit        func(*eks.CreateClusterInput)
		code, cause string
	}{
		{"wrong signature", eks.NewFromConfig(c.Config(wrongKey)), func(*eks.CreateClusterInput) {}, "InvalidSignatureException", "signature"},
		{"unknown subnet", c.EKS(), func(in *eks.CreateClusterInput) {
			vpc := *in.ResourcesVpcConfig
			vpc.SubnetIds = []string{vpc.SubnetIds[0], "subnet-0123456789abcdef0"}
			in.ResourcesVpcConfig = &vpc
		}, "InvalidParameterException", "subnet-0123456789abcdef0"},
		{"role that does not trust EKS", c.EKS(), func(in *eks.CreateClusterInput) { in.RoleArn = &nodeRole }, "InvalidParameterException", "eks.amazonaws.com"},
		{"taken name", c.EKS(), func(in *eks.CreateClusterInput) { in.Name = &c.Name }, "ResourceInUseException", c.Name},
		{"unsupported version", c.EKS(), func(in *eks.CreateClusterInput) { in.Version = new("1.12") }, "InvalidParameterException", "1.12"},
	} {
		input := valid
		test.edit(&input)
		_, err := test.client.CreateCluster(t.Context(), &input)
		if harness.ErrorCode(err) != test.code || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%s: got %v, want %s naming %q", test.name, err, test.code, test.cause)
		}
	}
	if diff := cmp.Diff(before, inventory(t, c.Server)); diff != "" {
		t.Errorf("the refusals left something:\n%s", diff)
	}
}

// inventory lists what a creation makes.
func inventory(t *testing.T, s *harness.Server) []string {
	t.Helper()
	clusters, err := s.EKS().ListClusters(t.Context(), nil)
	harness.Check(t, err)
	var ec2 struct {
		Groups     []string `xml:"securityGroupInfo>item>groupId"`
		Interfaces []string `xml:"networkInterfaceSet>item>networkInterfaceId"`
	}
	s.EC2("DescribeSecurityGroups", url.Values{}, &ec2)
	s.EC2("DescribeNetworkInterfaces", url.Values{}, &ec2)
	all := slices.Concat(clusters.Clusters, ec2.Groups, ec2.Interfaces)
	for _, m := range s.Machines() {
		all = append(all, m.ID)
	}
	return all
}

// requireOneSentence requires a command to fail with a single line that holds each of the texts.
func requireOneSentence(t *testing.T, cmd *harness.Cmd, texts ...string) {
	t.Helper()
	result := cmd.MustFail(texts...)
	if result.Code != 1 || !strings.HasPrefix(result.Stderr, "slipway: ") || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want one sentence and exit status 1, got %v", result.Err())
	}
}

func TestNeitherRootNorSudo(t *testing.T) {
	s := harness.New(t)
	harness.Check(t, os.Chmod(s.Dir, 0o755))
	slipway := filepath.Join(s.Dir, "slipway") // the checkout may be closed to other users
	copyProgram(t, harness.Program(t, "slipway"), slipway)
	for _, args := range [][]string{{"up"}, {"serve"}, {"down"}, {"components", "install", "--cache-dir", filepath.Join(s.Dir, "cache")}} {
		requireOneSentence(t, asOrdinaryUser(s.Command(slipway, args...)).WithEnv("PATH=/nowhere"), "not root and has no sudo")
	}
	requireNoState(t, s)
}

func TestReadOnlyCgroups(t *testing.T) {
	s := harness.New(t)
	privateMounts(t)
	harness.Check(t, unix.MountSetattr(unix.AT_FDCWD, "/sys/fs/cgroup", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}))
	requireOneSentence(t, s.Command("slipway", "up"), "/sys/fs/cgroup is read-only")
	requireOneSentence(t, s.Command("slipway", "serve"), "/sys/fs/cgroup is read-only")
	requireContains(t, "the output of doctor", s.Command("slipway", "doctor").MustFail("cgroups").Stdout, "✗ cgroups", "Fix: ")
	requireNoState(t, s)
}

func TestTakenPort(t *testing.T) {
	s := harness.New(t)
	listener, err := net.Listen("tcp", s.Listen)
	harness.Check(t, err)
	requireOneSentence(t, s.Command("slipway", "serve"), s.Listen, "in use")
	requireOneSentence(t, s.Command("slipway", "up"), s.Listen, "in use")
	harness.Check(t, listener.Close())
	s.Serve()
}

func TestDataDirectoryThatIsHeldOrForeign(t *testing.T) {
	s := harness.Start(t)
	requireOneSentence(t, s.Command("slipway", "serve", "--listen", "127.0.0.1:0"), "another server", s.DataDir)
	s.Status()

	foreign := filepath.Join(s.Dir, "photos")
	harness.Check(t, os.MkdirAll(filepath.Join(foreign, "images"), 0o755))
	for _, args := range [][]string{{"up"}, {"down", "--purge"}} {
		requireOneSentence(t, s.Command("slipway", append(args, "--data-dir", foreign)...), "not a Slipway data directory")
	}
	if entries, err := os.ReadDir(foreign); err != nil || len(entries) != 1 || entries[0].Name() != "images" {
		t.Errorf("the directory now holds %v (%v)", entries, err)
	}
}

func TestCorruptImageArchive(t *testing.T) {
	s := harness.Start(t)
	sound, err := os.ReadFile(s.AppArchive(harness.AppImage))
	harness.Check(t, err)
	flipped := slices.Clone(sound)
	flipped[len(flipped)/2] ^= 0xff
	for name, content := range map[string][]byte{"empty": nil, "text": []byte("FROM scratch\n"), "truncated": sound[:len(sound)/2], "flipped": flipped} {
		path := filepath.Join(s.Dir, name+".tar")
		harness.Check(t, os.WriteFile(path, content, 0o600))
		requireOneSentence(t, s.Command("slipway", "image", "load", path), "image archive")
	}
	requireContains(t, "the output of image load", s.Command("slipway", "image", "load", "-").WithStdin(string(sound)).Must(), "Loaded "+harness.AppImage)
}
