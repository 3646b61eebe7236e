package elb

import (
	"net/url"
	"testing"
)

func FuzzHealthCheckTarget(f *testing.F) {
	for _, seed := range []string{"TCP:80", "ssl:443", "HTTP:80/", "HTTPS:65535/a%20b?c=d", "HTTP:80/a b\r\nHost: x", "TCP:0", "TCP:99999", "HTTP:80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, target string) {
		check, err := healthCheck{Target: target, Interval: 10, Timeout: 5, HealthyThreshold: 2, UnhealthyThreshold: 2}.parse()
		if err != nil {
			return
		}
		if u, err := url.Parse("http://10.0.0.1:1" + check.Path); err != nil || u.Host != "10.0.0.1:1" || check.Port == 0 {
			t.Errorf("accepted %q as %+v", target, check)
		}
	})
}
