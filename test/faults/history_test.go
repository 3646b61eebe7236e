package faults

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestTheJudge(t *testing.T) {
	write := func(value string) Access { return Access{Write: true, Value: value} }
	failed := func(value string) Access { return Access{Write: true, Value: value, Failed: true} }
	read := func(value string) Access { return Access{Value: value} }
	for name, c := range map[string]struct {
		inTurn []Access
		fine   bool
	}{
		"a read sees the last write":      {[]Access{read(""), write("a"), write("b"), read("b")}, true},
		"an acknowledged write is lost":   {[]Access{write("a"), write("b"), read("a")}, false},
		"a failed write never lands":      {[]Access{write("a"), failed("b"), read("a")}, true},
		"a failed write lands late":       {[]Access{failed("a"), write("b"), read("b"), read("a")}, true},
		"a failed write lands twice":      {[]Access{failed("a"), read("a"), write("b"), read("a")}, false},
		"a value is read before its time": {[]Access{read("a"), failed("a")}, false},
		"a failed read says nothing":      {[]Access{write("a"), {Failed: true}}, true},
	} {
		for i := range c.inTurn {
			c.inTurn[i].Start, c.inTurn[i].End = time.Unix(int64(2*i), 0), time.Unix(int64(2*i+1), 0)
		}
		if fine := len(Judge(c.inTurn)) == 0; fine != c.fine {
			t.Errorf("%s: judged fine: %t", name, fine)
		}
	}
}
