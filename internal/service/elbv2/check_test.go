package elbv2

import "testing"

func FuzzMatcher(f *testing.F) {
	for _, seed := range []string{"200", "200-399", "399-200", "200,202", "-200", "600", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, codes string) {
		if first, last, err := parseCodes(codes); err == nil && (first < 200 || last < first || last > 599) {
			t.Errorf("accepted %q as %d to %d", codes, first, last)
		}
	})
}
