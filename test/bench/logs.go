package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"github.com/slipway-k8s/slipway/internal/aws/ekstoken"
	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

func init() {
	benchmarks["logs"] = benchLogs
	benchmarks["log-query"] = benchLogQuery
}

func benchLogs(t harness.T) {
	c := harness.Start(t).CreateCluster("demo")
	get := kubernetesGetter(t, c)

	var on, off samples
	// A round lasts for several deliveries, so their work falls on the requests.
	round := func(into *samples) {
		var each samples
		for began := time.Now(); time.Since(began) < 2*time.Second; {
			each.time(func() { get("/api/v1/namespaces/kube-system/configmaps") })
		}
		*into = append(*into, 2*time.Second/time.Duration(len(each)))
	}
	for i := range *runs {
		if i > 0 {
			c.SetLogging(harness.AllLogs(false))
			time.Sleep(time.Second) // for the last delivery
		}
		round(&off)
		c.SetLogging(harness.AllLogs(true))
		round(&on)
	}
	compare("A Kubernetes request with all five logs on: mean", on, "logs off", off)

	var readable samples
	var record string
	for i := range 4 * *runs {
		time.Sleep(time.Duration(i) * 37 * time.Millisecond % (500 * time.Millisecond)) // at every phase of the server's polling
		search := cloudwatchlogs.FilterLogEventsInput{StartTime: new(time.Now().UnixMilli()), FilterPattern: new(fmt.Sprintf("marker%d_", i))}
		get(fmt.Sprintf("/api?marker%d_", i))
		readable.time(func() { poll(t, "the audit event", func() bool { return len(c.LogMessages(search)) > 0 }) })
		record = c.LogMessages(search)[0]
	}
	report("From a request until its audit event is readable", readable)
	benchDelivery(t, c, record)
}

func kubernetesGetter(t harness.T, c *harness.Cluster) func(path string) {
	endpoint, client := c.HTTP()
	token, err := ekstoken.Make(context.Background(), c.Keys(), testenv.Region, "https://sts.amazonaws.com", c.Name, time.Now())
	harness.Check(t, err)
	return func(path string) {
		request, err := http.NewRequest(http.MethodGet, endpoint+path, nil)
		harness.Check(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := client.Do(request)
		harness.Check(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		harness.Check(t, errors.Join(err, response.Body.Close(), harness.Equal(response.StatusCode, http.StatusOK)))
	}
}

// benchDelivery puts copies of a real record in a paused member's audit log, since an API server on a small host cannot write them fast enough.
func benchDelivery(t harness.T, c *harness.Cluster, record string) {
	const events = 100_000
	member := c.Overview().Members[0].ID
	c.Slipway("machine", "pause", member)
	defer c.Slipway("machine", "resume", member)
	var idle, flooded samples
	write := func(into *samples) {
		into.time(func() { c.User(fmt.Sprint("user", len(idle)+len(flooded))) })
		time.Sleep(50 * time.Millisecond)
	}
	for range 20 {
		write(&idle)
	}
	for round := 1; round <= 3; round++ {
		began := time.Now()
		last := appendAudit(t, filepath.Join(c.DataDir, "machines", member), record, events)
		var memory []float64
		for len(c.LogMessages(cloudwatchlogs.FilterLogEventsInput{StartTime: &last, LogStreamNamePrefix: new("kube-apiserver-audit-")})) == 0 {
			if time.Since(began) > harness.Patience {
				t.Fatalf("the events were not delivered")
			}
			write(&flooded)
			memory = append(memory, memoryMB(t, c.Process().PID(), "RssAnon"))
		}
		report(fmt.Sprintf("Delivering %d audit events of %d bytes, round %d", events, len(record), round),
			fmt.Sprintf("%.0f a second; the server's own memory peaks at %.0f MB", events/time.Since(began).Seconds(), slices.Max(append(memory, 0))))
	}
	compare("Two writes of control state during that delivery", flooded, "the same before it", idle)
}

// appendAudit returns the time of the last record, which no other has.
func appendAudit(t harness.T, machineDir, record string, n int) int64 {
	found, err := filepath.Glob(filepath.Join(machineDir, "*/log/slipway/audit.log"))
	harness.Check(t, errors.Join(err, harness.Equal(len(found), 1)))
	f, err := os.OpenFile(found[0], os.O_WRONLY|os.O_APPEND, 0)
	harness.Check(t, err)
	around := regexp.MustCompile(`"stageTimestamp":"[^"]*"`).Split(record, 2)
	out, at := bufio.NewWriterSize(f, 1<<20), time.Now()
	for i := range n {
		if i == n-1 {
			at = at.Add(time.Millisecond)
		}
		_, _ = fmt.Fprintf(out, "%s\"stageTimestamp\":%q%s\n", around[0], at.UTC().Format(time.RFC3339Nano), around[1]) // Flush reports it
	}
	harness.Check(t, errors.Join(out.Flush(), f.Close()))
	return at.UnixMilli()
}

// benchLogQuery gives each size a server, so that the smaller group does not share the larger one's index.
func benchLogQuery(t harness.T) {
	newest := time.Now().UnixMilli()
	searches := map[int]func(){}
	for _, size := range []int{100_000, 1_000_000} {
		c := harness.Start(t).Cluster("demo")
		fillGroup(t, c, size, newest)
		search := cloudwatchlogs.FilterLogEventsInput{StartTime: new(newest - 50_999), EndTime: new(newest - 50_000), FilterPattern: new("{ $.code = 403 }")}
		searches[size] = func() { harness.Check(t, harness.Equal(len(c.LogMessages(search)), 10)) }
	}
	var small, large samples
	for range 20 * *runs {
		small.time(searches[100_000])
		large.time(searches[1_000_000])
	}
	compare("A JSON search of 1,000 events among 1,000,000", large, "the same among 100,000", small)
}

// fillGroup puts one event in each millisecond up to newest.
func fillGroup(t harness.T, c *harness.Cluster, size int, newest int64) {
	ctx, client, group, stream := context.Background(), c.Logs(), new(c.LogGroup()), new("filled")
	_, err1 := client.CreateLogGroup(ctx, &cloudwatchlogs.CreateLogGroupInput{LogGroupName: group})
	_, err2 := client.CreateLogStream(ctx, &cloudwatchlogs.CreateLogStreamInput{LogGroupName: group, LogStreamName: stream})
	harness.Check(t, errors.Join(err1, err2))
	batch := make([]types.InputLogEvent, 0, 5000)
	for age := size - 1; age >= 0; age-- {
		message := fmt.Sprintf(`{"code":%d,"path":%q}`, 400+age%100, strings.Repeat("/x", 30))
		if batch = append(batch, types.InputLogEvent{Timestamp: new(newest - int64(age)), Message: &message}); len(batch) == cap(batch) {
			_, err := client.PutLogEvents(ctx, &cloudwatchlogs.PutLogEventsInput{LogGroupName: group, LogStreamName: stream, LogEvents: batch})
			harness.Check(t, err)
			batch = batch[:0]
		}
	}
}
