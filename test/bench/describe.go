package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/testenv"
	"github.com/slipway-k8s/slipway/test/harness"
)

const (
	describeClients = 8
	describeRound   = 3 * time.Second
	motoAddress     = "127.0.0.1:5000"
)

func init() { benchmarks["describe"] = benchDescribe }

// benchDescribe takes turns with moto, which by default checks no signature and no policy, and records nothing.
func benchDescribe(t harness.T) {
	s, ctx := harness.Start(t), context.Background()
	s.CreateCluster("demo")
	_, keys := s.User("reader")
	_, err := s.IAM().PutUserPolicy(ctx, &iam.PutUserPolicyInput{
		UserName: new("reader"), PolicyName: new("describe"),
		PolicyDocument: new(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"eks:DescribeCluster","Resource":"arn:aws:eks:*:*:cluster/demo"}]}`),
	})
	harness.Check(t, err)

	moto := s.Command("moto_server", "--host", "127.0.0.1", "--port", "5000").Background()
	awaitOK(t, "http://"+motoAddress+"/moto-api/data.json", "")
	_, err = eks.NewFromConfig(s.Config(keys), func(o *eks.Options) { o.BaseEndpoint = new("http://" + motoAddress) }).CreateCluster(ctx, s.ClusterInput("demo"))
	harness.Check(t, err)

	own, theirs := load{address: s.Listen, pid: s.Process().PID()}, load{address: motoAddress, pid: moto.PID()}
	for range *runs {
		own.round(t, keys)
		theirs.round(t, keys)
	}
	if text := fetch(t, "http://"+s.Listen+"/metrics"); strings.Contains(text, `dropped_records_total{bound="queue"}`) {
		t.Fatalf("the journal did not keep up, so not every call was audited")
	}
	report(fmt.Sprintf("DescribeCluster by an IAM user, %d clients", describeClients), own)
	report("  beside moto", theirs)
	report("  ratio", fmt.Sprintf("%.1f", float64(theirs.wall.median())/float64(own.wall.median())))
}

// load holds, for each round, the time and the server's CPU time that came to one request.
type load struct {
	address   string
	pid       int
	wall, cpu samples
}

func (l load) String() string {
	return fmt.Sprintf("%d a second (%d to %d, %d runs); %s of CPU each",
		time.Second/l.wall.median(), time.Second/slices.Max(l.wall), time.Second/slices.Min(l.wall), len(l.wall), rounded(l.cpu.median()))
}

// round lasts until the server has also done what it put off, such as storing the audit records.
func (l *load) round(t harness.T, keys aws.Credentials) {
	request := signedDescribe(t, l.address, keys)
	var answered atomic.Int64
	var clients errgroup.Group
	began, cpuBefore := time.Now(), cpuTime(t, l.pid)
	for range describeClients {
		clients.Go(func() (err error) {
			for err == nil && time.Since(began) < describeRound {
				err = repeat(l.address, request, began.Add(describeRound), &answered)
			}
			return err
		})
	}
	harness.Check(t, clients.Wait())
	n := time.Duration(answered.Load())
	l.wall = append(l.wall, awaitQuiet(t, l.pid).Sub(began)/n)
	l.cpu = append(l.cpu, (cpuTime(t, l.pid)-cpuBefore)/n)
}

// signedDescribe is signed once, since the clients share the server's cores and an SDK's call costs more than the answer.
func signedDescribe(t harness.T, address string, keys aws.Credentials) []byte {
	request, err := http.NewRequest(http.MethodGet, "http://"+address+"/clusters/demo", nil)
	harness.Check(t, err)
	harness.Check(t, v4.NewSigner().SignHTTP(context.Background(), keys, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "eks", testenv.Region, time.Now()))
	var text bytes.Buffer
	harness.Check(t, request.Write(&text))
	return text.Bytes()
}

// repeat sends a request on one connection until the time is up or the server closes it.
func repeat(address string, request []byte, until time.Time, answered *atomic.Int64) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	var body bytes.Buffer
	for replies, open := bufio.NewReader(conn), true; open && time.Now().Before(until); answered.Add(1) {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		response, err := http.ReadResponse(replies, nil)
		if err != nil {
			return err
		}
		body.Reset()
		_, err = body.ReadFrom(response.Body)
		_ = response.Body.Close()
		if err != nil {
			return err
		}
		if response.StatusCode != http.StatusOK || !bytes.Contains(body.Bytes(), []byte(`:cluster/demo"`)) {
			return fmt.Errorf("%s answered %s: %s", address, response.Status, body.Bytes())
		}
		open = !response.Close
	}
	return nil
}

func fetch(t harness.T, url string) string {
	response, err := http.Get(url)
	harness.Check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	return string(body)
}
