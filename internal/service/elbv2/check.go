package elbv2

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/elb/balancing"
)

const trafficPort = "traffic-port"

type healthCheck struct {
	Protocol  string `db:"check_protocol"`
	CheckPort string `db:"check_port"`
	Path      string `db:"check_path"` // this and Codes are empty for TCP
	Codes     string `db:"check_codes"`
	Interval  int    `db:"check_interval"`
	Timeout   int    `db:"check_timeout"`
	Passes    int    `db:"check_passes"`
	Failures  int    `db:"check_failures"`
}

// checkSettings is a health check in a request or a reply.
type checkSettings struct {
	HealthCheckEnabled                                    *bool
	HealthCheckProtocol, HealthCheckPort, HealthCheckPath string
	HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds *int
	HealthyThresholdCount, UnhealthyThresholdCount        *int
	Matcher                                               *matcher
}

type matcher struct{ HTTPCode string }

func (h healthCheck) settings() checkSettings {
	s := checkSettings{new(true), h.Protocol, h.CheckPort, h.Path, &h.Interval, &h.Timeout, &h.Passes, &h.Failures, nil}
	if h.Codes != "" {
		s.Matcher = &matcher{h.Codes}
	}
	return s
}

// over returns the old check with the request's members, and with AWS's defaults for what neither has.
func (s checkSettings) over(old healthCheck) (healthCheck, error) {
	number := func(asked *int, old, standard int) int { return *cmp.Or(asked, new(cmp.Or(old, standard))) }
	h := healthCheck{
		Protocol: cmp.Or(s.HealthCheckProtocol, old.Protocol, tcp), CheckPort: cmp.Or(s.HealthCheckPort, old.CheckPort, trafficPort),
		Path: s.HealthCheckPath, Codes: cmp.Or(s.Matcher, &matcher{}).HTTPCode, Interval: number(s.HealthCheckIntervalSeconds, old.Interval, 30),
		Passes: number(s.HealthyThresholdCount, old.Passes, 5), Failures: number(s.UnhealthyThresholdCount, old.Failures, 2),
	}
	timeout := 10
	if h.Protocol == "HTTP" {
		timeout = 6
	}
	h.Timeout = number(s.HealthCheckTimeoutSeconds, old.Timeout, min(timeout, h.Interval))
	switch {
	case s.HealthCheckEnabled != nil && !*s.HealthCheckEnabled:
		return h, api.InvalidParameter.Errorf("Health check enabled must be true for target groups with target type 'instance'")
	case h.Protocol == "HTTP" || h.Protocol == "HTTPS":
		h.Path, h.Codes = cmp.Or(h.Path, old.Path, "/"), cmp.Or(h.Codes, old.Codes, "200-399")
	case h.Protocol != tcp:
		return h, api.InvalidParameter.Errorf("HealthCheckProtocol must be TCP, HTTP or HTTPS.")
	case h.Path != "" || h.Codes != "":
		return h, api.InvalidParameter.Errorf("Health check paths and matchers are not supported for TCP health checks")
	}
	_, err := h.parse()
	return h, err
}

func (h healthCheck) parse() (check fleet.HealthCheck, err error) {
	check = fleet.HealthCheck{
		TLS: h.Protocol == "HTTPS", Path: h.Path, Passes: h.Passes, Failures: h.Failures,
		Interval: time.Duration(h.Interval) * time.Second, Timeout: time.Duration(h.Timeout) * time.Second,
	}
	if h.CheckPort != trafficPort {
		port, failure := strconv.ParseUint(h.CheckPort, 10, 16)
		if check.Port = uint16(port); failure != nil || port == 0 {
			return check, api.InvalidParameter.Errorf("HealthCheckPort %.32q is neither a port nor %s.", h.CheckPort, trafficPort)
		}
	}
	if h.Protocol != tcp {
		check.FirstCode, check.LastCode, err = parseCodes(h.Codes)
		err = cmp.Or(err, balancing.CheckPath(h.Path))
	}
	return check, cmp.Or(err,
		balancing.Between("HealthCheckIntervalSeconds", h.Interval, 5, 300), balancing.Between("HealthCheckTimeoutSeconds", h.Timeout, 2, min(120, h.Interval)),
		balancing.Between("HealthyThresholdCount", h.Passes, 2, 10), balancing.Between("UnhealthyThresholdCount", h.Failures, 2, 10))
}

func parseCodes(codes string) (first, last int, _ error) {
	if strings.Contains(codes, ",") {
		return 0, 0, api.NotBuilt("a Matcher with a list of codes")
	}
	from, to, isRange := strings.Cut(codes, "-")
	if !isRange {
		to = from
	}
	first, err1 := strconv.Atoi(from)
	last, err2 := strconv.Atoi(to)
	if err1 != nil || err2 != nil || first < 200 || last < first || last > 599 {
		return 0, 0, api.InvalidParameter.Errorf("The Matcher %.32q is not a code or a range of codes from 200 to 599.", codes)
	}
	return first, last, nil
}
