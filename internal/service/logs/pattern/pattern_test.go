package pattern_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/service/logs/pattern"
)

const (
	line  = `[ERROR 400] BAD REQUEST from 10.0.0.1: "quoted"`
	event = `{"verb":"create","code":403,"ratio":1.50,"ok":false,"none":null,"user":{"name":"arn:aws:iam::1:root","groups":["a","b"]},"k8s.io/x":"y"}`
)

var matches = map[string]map[string]bool{
	line: {
		``: true, ` `: true, `ERROR`: true, `error`: false, "ERROR\r\nREQUEST": true, `ERROR WARN`: false, "\uFEFFERROR": true,
		`"BAD REQUEST"`: true, `"REQUEST BAD"`: false, `"\"quoted\""`: true, `10.0.0.1`: true,
		`?WARN ?ERROR`: true, `?WARN ?INFO`: false, `?WARN BAD`: true, `ERROR -BAD`: false, `ERROR - GOOD`: true,
		`%ERROR 4\d{2}%`: true, `%^BAD%`: false, `{ $.a NOT EXISTS }`: false,
	},
	event: {
		`{ $.verb = "create" }`: true, `{$.verb=create}`: true, `{ $.verb = "creat" }`: false, `{ $.verb != get }`: true, `{ $.missing != get }`: false,
		`{ $.user.name = "*:root" }`: true, `{ $.code = 4* }`: true, `{ $.verb = %^cr.+e$% }`: true, `{ $.verb = "cr.*" }`: false,
		`{ $.code >= 403 }`: true, `{ $.code > 403 }`: false, `{ $.code < 5e2 }`: true, `{ $.ratio = 1.5 }`: true, `{ $.verb > 0 }`: false,
		`{ $.ok IS FALSE }`: true, `{ $.ok IS TRUE }`: false, `{ $.none IS NULL }`: true, `{ $.missing IS NULL }`: false, `{ $.user IS TRUE }`: false,
		`{ $.missing NOT EXISTS }`: true, `{ $.none not exists }`: false,
		`{ $.user.groups[1] = b }`: true, `{ $.user.groups[2] = b }`: false, `{ $.user.groups[*] = b }`: true, `{ $.* = create }`: true, `{ $.['k8s.io/x'] = y }`: true,
		`{ $.code = 403 || $.code = 1 && $.verb = get }`: true, `{ ($.code = 403 || $.code = 1) && $.verb = get }`: false,
	},
}

func TestPatternsMatch(t *testing.T) {
	for message, cases := range matches {
		for text, want := range cases {
			if p, err := pattern.Parse(text); err != nil || p([]byte(message)) != want {
				t.Errorf("%s on %s: want %t (%v)", text, message, want, err)
			}
		}
	}
}

func TestABadPatternIsRefusedWithItsPosition(t *testing.T) {
	for text, want := range map[string]int{
		`é "open`: 3, `a:b`: 2, `a -`: 4, `%a(b)%`: 3, `%a`: 1, `%[%`: 1, `%a% %b% %c%`: 9, strings.Repeat("a", 1025): 1025,
		`{ verb = 1 }`: 3, `{ $.a == 1 }`: 8, `{ $.a > x }`: 9, `{ $.a = 1`: 10, `{ $.a = 1 } x`: 13, `{ ($.a = 1 }`: 12, `{ $.a[x] = 1 }`: 7, `{ $.a IS 1 }`: 10,
	} {
		_, err := pattern.Parse(text)
		if bad, ok := errors.AsType[*pattern.SyntaxError](err); !ok || bad.Position != want {
			t.Errorf("%.40s: got %v, want an error at %d", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for message, cases := range matches {
		for text := range cases {
			f.Add(text, message)
		}
	}
	f.Fuzz(func(t *testing.T, text, message string) {
		p, err := pattern.Parse(text)
		if bad, ok := errors.AsType[*pattern.SyntaxError](err); ok && (bad.Position < 1 || bad.Position > utf8.RuneCountInString(text)+1) {
			t.Errorf("%q: %v is outside the pattern", text, err)
		}
		if err == nil {
			p([]byte(message))
		}
	})
}
