package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/guardduty"

	"github.com/slipway-k8s/slipway/test/harness"
)

// TestControlPlaneLogs turns one cluster's logs off and on, so its parts run in order.
func TestControlPlaneLogs(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	detector := createDetector(t, s)
	l := newAccessLab(t, s.CreateCluster("demo", func(in *eks.CreateClusterInput) { in.Logging = harness.AllLogs(true) }))

	l.run("callers are named and secrets are not", callersAreNamedAndSecretsAreNot)
	l.run("the CLI follows the log", theCLIFollowsTheLog)
	l.SetLogging(harness.AllLogs(false))
	l.run("a finding with logging off", func(l accessLab) { aFindingWithLoggingOff(l, detector) })
	l.SetLogging(harness.AllLogs(true))
	l.run("each request appears once", eachRequestAppearsOnce)
	l.run("nothing from while it was off", func(l accessLab) {
		harness.Check(l.t, harness.Equal(len(l.logged(auditStreams, `"anonymous-admin"`)), 0))
		harness.Check(l.t, harness.Equal(len(findingsOf(l.t, l.Server, detector)), 1))
	})
}

const auditStreams = "kube-apiserver-audit-"

func (l accessLab) logged(streamPrefix, pattern string) []string {
	l.t.Helper()
	return l.LogMessages(cloudwatchlogs.FilterLogEventsInput{LogStreamNamePrefix: &streamPrefix, FilterPattern: &pattern})
}

func (l accessLab) awaitLogged(streamPrefix, pattern string) {
	l.t.Helper()
	harness.Eventually(l.t, pattern+" in "+streamPrefix, func() error { return harness.Equal(len(l.logged(streamPrefix, pattern)) > 0, true) })
}

func callersAreNamedAndSecretsAreNot(l accessLab) {
	role := l.Role("deployer", trustingAccount(l.account()))
	l.admit(role)
	l.grant(role, "ClusterAdmin")
	keys := l.assume(l.assumer(l.Keys(), "pat"), role)
	deployer := l.as(keys)
	strangerARN, stranger := l.user("stranger")
	stranger.get("/api", nil, http.StatusUnauthorized)
	bearer{l, "not-a-real-token"}.get("/api", nil, http.StatusUnauthorized)
	deployer.kubectl("create", "secret", "generic", "password", "--from-literal=value=swordfish").Must()
	deployer.kubectl("patch", "secret", "password", "-p", `{"stringData":{"value":"swordfish"}}`).Must()
	deployer.kubectl("get", "secret", "password").Must()
	deployer.kubectl("delete", "secret", "password").Must()

	session := "arn:aws:sts::" + l.account() + ":assumed-role/deployer/pat@example.com"
	l.awaitLogged(auditStreams, fmt.Sprintf(`{ $.verb = create && $.objectRef.name = password && $.user.extra.arn[0] = %q && $.user.extra.principalId[0] = AROA* }`, session))
	l.awaitLogged(auditStreams, `{ $.verb = delete && $.objectRef.name = password && $.requestObject.propagationPolicy = Background }`)
	l.awaitLogged("authenticator-", fmt.Sprintf(`"access granted" %q`, role))
	l.awaitLogged("authenticator-", fmt.Sprintf(`"access denied" %q`, strangerARN))
	l.awaitLogged("authenticator-", `"access denied" not-an-eks-token`)
	for _, prefix := range []string{"kube-apiserver-", "kube-controller-manager-", "kube-scheduler-"} {
		l.awaitLogged(prefix, `%^I\d{4} %`)
	}
	everything := strings.Join(l.LogMessages(cloudwatchlogs.FilterLogEventsInput{}), "\n")
	for _, secret := range []string{"swordfish", "c3dvcmRmaXNo", "k8s-aws-v1.aHR0", "not-a-real-token", keys.SecretAccessKey, keys.SessionToken, l.Keys().SecretAccessKey} {
		if strings.Contains(everything, secret) {
			l.t.Errorf("the logs hold %q", secret)
		}
	}
}

func theCLIFollowsTheLog(l accessLab) {
	tail := l.Command("aws", "logs", "tail", l.LogGroup(), "--follow", "--filter-pattern", `{ $.verb = create && $.objectRef.name = followed-* }`).
		WithEnv("PYTHONUNBUFFERED=1").Background() // the CLI does not flush into a pipe
	for _, name := range []string{"followed-first", "followed-second"} {
		l.Kubectl("create", "configmap", name)
		harness.Eventually(l.t, "`aws logs tail` to print "+name, func() error { return harness.Equal(strings.Count(tail.Stdout(), name), 1) })
	}
	harness.Check(l.t, harness.Equal(strings.Count(tail.Stdout(), "followed-first"), 1))
}

// eachRequestAppearsOnce pads its requests, so that the audit log is rotated on the way.
func eachRequestAppearsOnce(l accessLab) {
	const requests = 900
	root, padding := l.as(l.Keys()), strings.Repeat("x", 24<<10)
	var answered []int
	var progress atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		for n := 0; len(answered) < requests && l.t.Context().Err() == nil; n++ {
			if _, _, err := root.send(http.MethodGet, fmt.Sprintf("/api?numbered=%d&padding=%s", n, padding), nil, nil); err != nil {
				time.Sleep(20 * time.Millisecond)
				continue
			}
			answered = append(answered, n)
			progress.Add(1)
			time.Sleep(3 * time.Millisecond)
		}
	}()
	for _, at := range []int64{requests / 4, requests * 2 / 3} {
		harness.Eventually(l.t, "requests to be answered", func() error { return harness.Equal(progress.Load() >= at, true) })
		l.Restart()
	}
	<-done
	l.awaitLogged(auditStreams, fmt.Sprintf(`"numbered=%d\u0026"`, answered[requests-1]))

	times, number := map[int]int{}, regexp.MustCompile(`numbered=(\d+)`)
	for _, message := range l.logged(auditStreams, "numbered") {
		n, _ := strconv.Atoi(number.FindStringSubmatch(message)[1])
		if times[n]++; times[n] > 1 {
			l.t.Errorf("request %d appears again", n)
		}
	}
	if missing := slices.DeleteFunc(answered, func(n int) bool { return times[n] > 0 }); len(missing) > 0 {
		l.t.Errorf("these requests were answered and do not appear: %v", missing)
	}
	if rotated, _ := filepath.Glob(filepath.Join(l.DataDir, "machines/*/*/log/slipway/audit-*.log")); len(rotated) == 0 {
		l.t.Error("the audit log was never rotated")
	}
}

func createDetector(t *testing.T, s *harness.Server) string {
	out, err := guardduty.NewFromConfig(s.Config(s.Keys())).CreateDetector(t.Context(), &guardduty.CreateDetectorInput{Enable: new(true)})
	harness.Check(t, err)
	return *out.DetectorId
}
