package eventbridge

import "testing"

const sampleEvent = `{"id":"1","detail":{"name":"a\"b","n":7,"items":[{"k":"v"}]}}`

func TestTemplates(t *testing.T) {
	paths := map[string]string{"name": "$.detail.name", "n": "$.detail.n", "item": "$.detail.items[0]", "gone": "$.detail.items[3].k"}
	for template, want := range map[string]string{
		`{"a":<name>,"b":<n>,"c":<item>,"d":<gone>}`:  `{"a":"a\"b","b":7,"c":{"k":"v"},"d":""}`,
		`"\"<name>\" has <n> of <item>, 1 < 2"`:       `"\"a\"b\" has 7 of {k:v}, 1 < 2"`,
		`[<aws.events.rule-name>,<aws.events.event>]`: `["r",{"id":"1"}]`,
	} {
		tr := &transformer{paths, template}
		if got, err := tr.render(rule{Name: "r"}, pending{Body: sampleEvent}); got != want || err != nil || tr.check() != nil {
			t.Errorf("%s gives %s (%v, %v), want %s", template, got, err, tr.check(), want)
		}
	}
	for _, template := range []string{`{"a":<undeclared>}`, `{"a":<n>`, `no quotes`} {
		if (&transformer{paths, template}).check() == nil {
			t.Errorf("%s is accepted", template)
		}
	}
}

func FuzzTransformer(f *testing.F) {
	f.Add(`{"a":"<x>\\"}`, "$.detail.items[0].k", sampleEvent)
	f.Add(`<x>`, "$", "{}")
	f.Fuzz(func(t *testing.T, template, path, body string) {
		tr := &transformer{map[string]string{"x": path}, template}
		if tr.check() != nil || len(body) > 100 {
			return
		}
		if _, err := tr.render(rule{}, pending{Body: body}); err != nil {
			t.Errorf("an accepted template fails: %v", err)
		}
	})
}
