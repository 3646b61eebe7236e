package apimetrics

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

func exposition(ok, missing, fast, all int) string {
	return fmt.Sprintf(`# HELP apiserver_request_total Counter of requests 7
apiserver_request_total{code="200",group="",resource="pods",subresource="",verb="LIST"} %d
apiserver_request_total{code="404",group="",resource="secrets",subresource="",verb="GET"} %d
apiserver_request_duration_seconds_bucket{verb="GET",le="0.1"} %d
apiserver_request_duration_seconds_bucket{verb="GET",le="1"} %d
apiserver_request_duration_seconds_bucket{verb="GET",le="+Inf"} %[4]d
apiserver_current_inflight_requests{request_kind="readOnly"} 2
apiserver_storage_size_bytes{storage_cluster_id="etcd-0"} 1.5e+06
process_start_time_seconds 1.79e+09
`, ok, missing, fast, all)
}

func TestAMinutesMetricsJoinTheMembers(t *testing.T) {
	parse := func(text string) reading {
		r, err := read(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	got := map[string]float64{}
	for _, v := range derive([]change{
		{parse(exposition(10, 1, 50, 50)), parse(exposition(17, 4, 140, 150)), true},
		{reading{}, parse(exposition(5, 0, 0, 0)), true},          // restarted
		{reading{}, parse(exposition(900, 900, 900, 900)), false}, // first seen, and old
	}) {
		got[v.name] = v.value
	}
	for name, want := range map[string]float64{
		"apiserver_request_total": 15, "apiserver_request_total_4XX": 3, "apiserver_request_total_5XX": 0, "apiserver_request_total_LIST_PODS": 12,
		"apiserver_request_duration_seconds_GET_P99": 0.91, "apiserver_current_inflight_requests_READONLY": 6, "apiserver_storage_size_bytes": 1.5e6,
	} {
		if v, ok := got[name]; !ok || math.Abs(v-want) > 1e-9 {
			t.Errorf("%s is %v (published: %v), want %v", name, v, ok, want)
		}
	}
	if v, ok := got["apiserver_request_duration_seconds_PUT_P99"]; ok {
		t.Errorf("a percentile of no requests is %v", v)
	}
	if silent := derive(nil); len(silent) > 0 {
		t.Errorf("a cluster that does not answer has %v", silent)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(exposition(1, 2, 3, 4))
	f.Add("apiserver_request_total NaN\n{ \n a{")
	f.Fuzz(func(t *testing.T, text string) {
		r, _ := read(strings.NewReader(text))
		for _, v := range derive([]change{{now: r, hasBaseline: true}}) {
			if math.IsNaN(v.value) || v.value < 0 {
				t.Errorf("%s is %v", v.name, v.value)
			}
		}
	})
}
