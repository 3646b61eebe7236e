package pattern_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/service/eventbridge/pattern"
)

const event = `{"source":"aws.eks","resources":["a","b"],"detail":{"name":"Web-1.PNG","n":300,"ip":"10.0.0.7","v6":"2001:db8::1",
	"none":null,"on":true,"empty":"","star":"a*b","x.y":1,"items":[{"k":1,"v":"one"},{"k":2,"v":"two","extra":0}]}}`

// Each of these is the pattern's "detail".
var matches = map[string]bool{
	`{"name":["x","Web-1.PNG"]}`: true, `{"name":["web-1.png"]}`: false, `{"n":[300]}`: true, `{"n":[300.0]}`: false, `{"n":["300"]}`: false,
	`{"none":[null]}`: true, `{"gone":[null]}`: false, `{"on":[true]}`: true, `{"on":["true"]}`: false, `{"empty":[""]}`: true,
	`{"name":[{"prefix":"Web"}]}`: true, `{"name":[{"prefix":"web"}]}`: false, `{"name":[{"prefix":{"equals-ignore-case":"wEB"}}]}`: true,
	`{"name":[{"suffix":".PNG"}]}`: true, `{"name":[{"suffix":".png"}]}`: false, `{"name":[{"suffix":{"equals-ignore-case":".png"}}]}`: true,
	`{"n":[{"prefix":"3"}]}`: false, `{"name":[{"equals-ignore-case":"WEB-1.png"}]}`: true,
	`{"name":[{"wildcard":"W*-*.PNG"}]}`: true, `{"name":[{"wildcard":"*PNG*G"}]}`: false, `{"star":[{"wildcard":"a\\*b"}]}`: true, `{"name":[{"wildcard":"W\\*"}]}`: false,
	`{"n":[{"numeric":["=",3e2]}]}`: true, `{"n":[{"numeric":[">",0,"<=",300]}]}`: true, `{"n":[{"numeric":[">=",0,"<",300]}]}`: false, `{"ip":[{"numeric":[">",0]}]}`: false,
	`{"ip":[{"cidr":"10.0.0.0/29"}]}`: true, `{"ip":[{"cidr":"10.0.0.0/30"}]}`: false, `{"v6":[{"cidr":"2001:db8::/32"}]}`: true,
	`{"name":[{"anything-but":"x"}]}`: true, `{"name":[{"anything-but":["x","Web-1.PNG"]}]}`: false, `{"gone":[{"anything-but":"x"}]}`: false,
	`{"n":[{"anything-but":[1,300]}]}`: false, `{"name":[{"anything-but":{"prefix":["a","Web"]}}]}`: false, `{"name":[{"anything-but":{"suffix":"jpg"}}]}`: true,
	`{"name":[{"anything-but":{"wildcard":"*1*"}}]}`: false, `{"name":[{"anything-but":{"equals-ignore-case":["web-1.png"]}}]}`: false,
	`{"none":[{"exists":true}]}`: true, `{"gone":[{"exists":false}]}`: true, `{"n":[{"exists":false}]}`: false, `{"items":[{"exists":true}]}`: false,
	`{"gone":{"too":[{"exists":false}]}}`: true, `{"items":{"extra":[{"exists":false}]}}`: false,
	`{"items":{"k":[2],"v":["two"]}}`: true, `{"items":{"k":[1],"v":["two"]}}`: false, `{"items.k":[1]}`: true, `{"x":{"y":[1]}}`: true,
	`{"$or":[{"n":[1]},{"on":[true]}]}`: true, `{"$or":[{"n":[1]},{"on":[false]}]}`: false, `{"n":[1],"$or":[{"n":[300]},{"on":[true]}]}`: false,
	`{"n":[1],"n":[300]}`: true,
}

func TestMatching(t *testing.T) {
	e, err := pattern.ParseEvent(event)
	if err != nil {
		t.Fatal(err)
	}
	for detail, want := range matches {
		p, err := pattern.Parse("\uFEFF{\"resources\":[\"b\"],\r\n\"detail\":" + detail + "}")
		if err != nil || p.Matches(e) != want {
			t.Errorf("%s: want %v; error %v", detail, want, err)
		}
	}
}

var mistakes = map[string]string{
	"{\n  \"é\": [1,]\n}": "line 2, column 11", `[1]`: "JSON object at line 1, column 1", `{}`: "empty objects", `{"a":[1]} x`: "column 11",
	`{"a": "b"}`: `"a" must be an object or an array at line 1, column 7`, `{"a":[]}`: "empty arrays", `{"a":[[1]]}`: "column 7",
	`{"a":[{"prefx":"b"}]}`: `unrecognized match type "prefx" at line 1, column 16`, `{"a":[{"prefix":1}]}`: "takes a string",
	`{"a":[{"prefix":"a","suffix":"b"}]}`: "exactly one key", `{"a":[{"exists":"no"}]}`: "true or false", `{"a":[{"cidr":"10.0.0.0"}]}`: "CIDR",
	`{"a":[{"numeric":[">",5,"<",1]}]}`: "bottom", `{"a":[{"numeric":["<",1,">",5]}]}`: "first", `{"a":[{"numeric":["",1]}]}`: "operator",
	`{"a":[{"wildcard":"a**"}]}`: "consecutive", `{"a":[{"wildcard":"a\\"}]}`: "backslash", `{"a":[{"anything-but":[1,"b"]}]}`: "all strings",
	`{"a":[{"anything-but":{"cidr":"::/0"}}]}`: "cannot hold", `{"$or":[{"a":[1]}]}`: "at least 2",
	"{" + strings.Repeat(`"$or":[{"a":[1]},{"b":[1]}],`, 10) + `"c":[1]}`: "1000 combinations",
}

func TestMistakesAreRefusedWithTheirPosition(t *testing.T) {
	for text, want := range mistakes {
		if _, err := pattern.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range matches {
		f.Add(text, event)
	}
	for text := range mistakes {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, text, event string) {
		p, err := pattern.Parse(text)
		if err != nil {
			if at, ok := errors.AsType[*pattern.Error](err); !ok || at.Line < 1 || at.Column > len(text)+1 {
				t.Fatalf("the error %v has no position in the pattern", err)
			}
		} else if e, err := pattern.ParseEvent(event); err == nil {
			p.Matches(e)
		}
	})
}
