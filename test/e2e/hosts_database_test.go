//go:build slow

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/slipway-k8s/slipway/internal/operator"
	"github.com/slipway-k8s/slipway/test/harness"
)

func TestHostsThatDoNotFitAreRefused(t *testing.T) {
	site := harness.StartHosts(t, 1)
	h, database := site.NewHost(), site.Database.URL
	for flags, cause := range map[string]string{
		"--advertise " + h.Address.String():                               "needs the --database",
		"--database " + database + " --advertise 0.0.0.0":                 "cannot be 0.0.0.0",
		"--database " + database + " --advertise http://a/":               "takes an address or a host name",
		"--database " + database + " --advertise 127.0.0.1 --host-name _": "--host-name takes",
		"--database " + database:                                          "--advertise and a new --data-dir to join it",
	} {
		h.ServeCommand(strings.Fields(flags)...).MustFail(cause)
	}
	h.ServeCommand("--database", database, "--advertise", site.Hosts[0].Address.String()).MustFail("host1 already advertises")
	h.ServeCommand(append(h.Flags(), "--listen", h.Address.String()+":4000")...).MustFail("serves on port 4566")
	h.ServeCommand(append(h.Flags(), "--public-host", "other.test")...).MustFail("while another server runs")
	h.ServeCommand("--database", database).MustFail("has other hosts, such as host1")

	harness.Check(t, site.Database.Exec("INSERT INTO schema_fleet (version_id, is_applied) VALUES (99, TRUE)"))
	h.ServeCommand(h.Flags()...).MustFail("a newer Slipway wrote them", "upgrade Slipway")
	harness.Check(t, site.Database.Exec("DELETE FROM schema_fleet WHERE version_id = 99"))
	h.Join()
	awaitUnreachable := func(want bool) {
		harness.Eventually(t, "`host list` to know", func() error { return harness.Equal(h.AwaitHost("host1", "live").Unreachable, want) })
	}
	awaitUnreachable(false)
	h.CutOffPeers()
	awaitUnreachable(true)
}

func TestCallsGetA503WhileTheDatabaseIsAway(t *testing.T) {
	site := harness.StartHosts(t, 2)
	db, first, second := site.Database, site.Hosts[0], site.Hosts[1]
	c := first.CreateCluster("steady")
	c.CreateNodegroup("spread", 2)
	c.LoadApp()
	c.Apply(harness.AppManifest("web", 2))
	from, to := awaitPodsAcrossHosts(t, c, 2)
	machines, executor := c.Machines(), c.Overview().Executor

	for _, fault := range []struct {
		name        string
		cause, cure func()
		lasts       time.Duration
	}{
		{"killed", db.Kill, db.Start, 0},
		{"paused", db.Pause, db.Resume, 0},
		{"partitioned", db.Partition, db.Reconnect, 25 * time.Second}, // longer than it takes to lose a host
	} {
		t.Log("the database is", fault.name)
		first.User("before-" + fault.name)
		fault.cause()
		for _, h := range site.Hosts {
			_, err := h.IAM().CreateUser(t.Context(), &iam.CreateUserInput{UserName: new("during")})
			if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); !ok || reply.HTTPStatusCode() != http.StatusServiceUnavailable {
				t.Fatalf("%s answered %v", h.HostName, err)
			}
		}
		time.Sleep(fault.lasts)
		fault.cure()
		for _, h := range site.Hosts {
			harness.Eventually(t, h.HostName+" to answer again", func() error {
				_, err := h.IAM().GetUser(t.Context(), &iam.GetUserInput{UserName: new("before-" + fault.name)})
				return err
			})
		}
		awaitPodReaches(t, c, from, to)
	}
	if now := c.Machines(); !slices.Equal(now, machines) || c.Overview().Executor != executor {
		t.Errorf("the outages changed %+v under %+v to %+v under %+v", machines, executor, now, c.Overview().Executor)
	}
	for _, pod := range c.AwaitPods("default", "app=web", 2) {
		harness.Check(t, harness.Equal(pod.Status.ContainerStatuses[0].RestartCount, 0))
	}

	t.Log("the member's own server loses the database, and the other stands in for it")
	cut := site.Host(c.Overview().Members[0].Host)
	other := site.Others(cut)[0].Cluster(c.Name)
	cut.CutOffDatabase()
	other.AwaitHost(cut.HostName, "silent")
	awaitPodReaches(t, other, from, to)
	cut.Reconnect()
	other.AwaitHost(cut.HostName, "live")

	first.Slipway("clock", "advance", "1000h")
	harness.Eventually(t, "the other host's clock to follow", func() error {
		user, err := second.IAM().CreateUser(t.Context(), &iam.CreateUserInput{UserName: new(fmt.Sprint("at-", time.Now().UnixNano()))})
		harness.Check(t, err)
		return harness.Equal(time.Until(*user.User.CreateDate) > 999*time.Hour, true)
	})
}

func TestAnInstallationMovesFromSQLiteUnderARunningCluster(t *testing.T) {
	site := harness.NewSite(t)
	first := site.NewHost()
	first.Serve("--host-name", first.HostName)
	c := first.CreateCluster("moved")
	c.CreateNodegroup("old", 1)
	c.LoadApp()
	uri := c.AWS("ecr", "create-repository", "--repository-name", "app", "--query", "repository.repositoryUri", "--output", "text")
	login := remote.WithAuth(&authn.Basic{Username: "AWS", Password: c.AWS("ecr", "get-login-password")})
	push := func(tag string) {
		pushImage(t, uri+tag, uniqueApp(t, c.Server), login, remote.WithTransport(first.Transport()))
	}
	push(":before")
	machines, keys := c.Machines(), c.Keys()

	first.Command("slipway", "host", "move-database", site.Database.URL).MustFail("a server runs")
	first.Stop()
	first.Slipway("host", "move-database", site.Database.URL)
	first.Command("slipway", "host", "move-database", site.Database.URL).MustFail("no SQLite database")
	first.ServeCommand().MustFail("give the --database")
	first.Join()
	if now := c.Machines(); !slices.Equal(now, machines) || c.Keys() != keys {
		t.Fatalf("the machines changed from %+v to %+v, or the root key did", machines, now)
	}
	push(":after")

	t.Log("a second host's node gets the images that only the first had")
	second := site.NewHost()
	second.Join()
	c.CreateNodegroup("new", 1)
	if !slices.ContainsFunc(c.Machines(), func(m operator.Machine) bool { return m.Host == second.HostName }) {
		t.Fatalf("nothing was placed on the new host: %+v", c.Machines())
	}
	c.Apply(harness.AppManifest("web", 2))
	awaitPodsAcrossHosts(t, c, 2)
	for _, tag := range []string{"before", "after"} {
		c.Kubectl("run", tag, "--image", uri+":"+tag, `--overrides={"spec": {"nodeSelector": {"eks.amazonaws.com/nodegroup": "new"}}}`)
		c.AwaitPods("default", "run="+tag, 1)
	}
}
