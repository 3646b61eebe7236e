package cluster

import (
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestStockKeepsOnlySparesThatFit(t *testing.T) {
	now, cidr := time.Now(), netip.MustParsePrefix("172.20.0.0/16")
	spare := func(id string, edit func(*spareSeen)) spareSeen {
		s := spareSeen{Spare: Spare{MemberID: id, Version: "1.34", ServiceCIDR: cidr, StartedAt: now.Add(-time.Minute)}}
		edit(&s)
		return s
	}
	all := []spareSeen{
		spare("old", func(s *spareSeen) { s.StartedAt = now.Add(-spareLife) }),
		spare("first", func(*spareSeen) {}),
		spare("broken", func(s *spareSeen) { s.broken = true }),
		spare("version", func(s *spareSeen) { s.Version = "1.33" }),
		spare("range", func(s *spareSeen) { s.ServiceCIDR = netip.MustParsePrefix("10.100.0.0/16") }),
		spare("second", func(*spareSeen) {}),
	}
	for count, want := range []struct {
		unfit   string
		missing int
	}{
		{"old first broken version range second", 0},
		{"old broken version range second", 0},
		{"old broken version range", 0},
		{"old broken version range", 1},
	} {
		unfit, missing := Stock{count, "1.34", cidr}.review(all, now)
		var ids []string
		for _, s := range unfit {
			ids = append(ids, s.MemberID)
		}
		if got := strings.Join(ids, " "); got != want.unfit || missing != want.missing {
			t.Errorf("a stock of %d discards %q and lacks %d; want %+v", count, got, missing, want)
		}
	}
}
