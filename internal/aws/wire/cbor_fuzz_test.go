package wire

import (
	"errors"
	"strings"
	"testing"
)

func TestMalformedCBORIsRefused(t *testing.T) {
	for name, body := range map[string]string{
		"no map":        "\x80",
		"cut short":     "\xa1\x61a",
		"trailing":      "\xa0\x00",
		"repeated key":  "\xa2\x61a\x01\x61a\x02",
		"number as key": "\xa1\x01\x01",
		"bad UTF-8":     "\xa1\x61a\x61\xff",
		"unknown tag":   "\xa1\x61a\xc2\x41\x01",
		"too deep":      strings.Repeat("\xa1\x61a", 40) + "\x00",
		"huge length":   "\xa1\x61a\x9b\x7f\xff\xff\xff\xff\xff\xff\xff",
	} {
		if _, err := parseCBOR([]byte(body)); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func FuzzParseCBOR(f *testing.F) {
	f.Add([]byte("\xbf\x61a\x9f\x01\xf6\xf7\x20\xf9\x3c\x00\xff\x61t\xc1\x1a\x65\x00\x00\x00\x61b\x41\x00\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		_, err := parseCBOR(body)
		if _, refusal := errors.AsType[*RequestError](err); err != nil && !refusal {
			t.Errorf("%v is not the client's mistake", err)
		}
	})
}
