package policy

import (
	"fmt"
	"strings"
	"testing"
)

func conditionHolds(t *testing.T, block string, k keys) bool {
	t.Helper()
	p := Policies{Identity: sources(t, `{"Effect":"Allow","Action":"*","Resource":"*","Condition":{`+block+`}}`)}
	return Evaluate(Request{Principal: ana, Action: "eks:ListClusters", Resource: "*", Context: k.context()}, p).Effect == Allowed
}

func TestEveryOperatorInEveryForm(t *testing.T) {
	const noon, trail = `"2020-06-30T12:00:00Z"`, `"arn:aws:cloudtrail:*:111122223333:trail/*"`
	const ownTrail = "arn:aws:cloudtrail:us-west-2:111122223333:trail/a"
	// StringLike would take this for one of the account's trails.
	const lookalike = "arn:aws:cloudtrail:us-east-2:444455556666:user/a:111122223333:trail/a"
	tests := []struct{ operator, negation, listed, match, mismatch string }{
		{"StringEquals", "StringNotEquals", `["a*","b"]`, "a*", "ab"},
		{"StringEquals", "StringNotEquals", `10`, "10", "10.0"},
		{"StringEquals", "StringNotEquals", `"${aws:username}${$}"`, "ana$", "Ana$"},
		{"StringEqualsIgnoreCase", "StringNotEqualsIgnoreCase", `"Blue"`, "bLUE", "blu"},
		{"StringLike", "StringNotLike", `"t?.*"`, "té.micro", "t.micro"},
		{"StringLike", "StringNotLike", trail, lookalike, "arn:aws:s3:::a"},
		{"StringLike", "StringNotLike", `["","home/${aws:username}/*${*}"]`, "home/ana/a*", "home/ana/ab"},
		{"NumericEquals", "NumericNotEquals", `10`, "10.0", "ten"},
		{"NumericLessThan", "", `"10"`, "9", "10"},
		{"NumericLessThanEquals", "", `10`, "10", "100"},
		{"NumericGreaterThan", "", `-1.5`, "-1", "-1.5"},
		{"NumericGreaterThanEquals", "", `3600`, "3600", "400"},
		{"DateEquals", "DateNotEquals", noon, "2020-06-30T14:00:00+02:00", "2020-06-30"},
		{"DateLessThan", "", noon, "1593518399", "1593518400"},
		{"DateLessThanEquals", "", `1593518400`, "2020-06-30T12:00Z", "2020-06-30T12:00:00.5Z"},
		{"DateGreaterThan", "", `"2020-06"`, "2020-06-02", "2020-06-01"},
		{"DateGreaterThanEquals", "", `"2020"`, "2020-01-01", "2019-12-31"},
		{"Bool", "", `false`, "false", "true"},
		{"Bool", "", `"True"`, "true", ""},
		{"BinaryEquals", "", `"aGk="`, "aGk=", "aG8="},
		{"IpAddress", "NotIpAddress", `"203.0.113.7/24"`, "::ffff:203.0.113.200", "203.0.114.1"},
		{"IpAddress", "NotIpAddress", `["203.0.113.7","2001:DB8:1234:5678::/64"]`, "2001:db8:1234:5678::9", "203.0.113.8"},
		{"ArnLike", "ArnNotLike", trail, ownTrail, lookalike},
		{"ArnEquals", "ArnNotEquals", trail, ownTrail, "trail/a"},
		{"ArnEquals", "ArnNotEquals", `"${aws:PrincipalArn}"`, ana.ARN, root.ARN},
	}
	covered := map[string]bool{"Null": true}
	for _, tt := range tests {
		check := func(operator, yes, no string, whenAbsent bool) {
			covered[operator] = true
			values := [][]string{nil, {yes}, {no}, {yes, no}}
			for form, want := range map[string][4]bool{
				"%s":                      {whenAbsent, true, false, !whenAbsent},
				"%sIfExists":              {true, true, false, !whenAbsent},
				"ForAllValues:%s":         {true, true, false, false},
				"ForAllValues:%sIfExists": {true, true, false, false},
				"ForAnyValue:%s":          {false, true, false, true},
				"ForAnyValue:%sIfExists":  {true, true, false, true},
			} {
				block := fmt.Sprintf(`"`+form+`":{"Test:Key":%s}`, operator, tt.listed)
				for i, v := range values {
					if got := conditionHolds(t, block, keys{"test:KEY": v, "aws:username": {"ana"}, "aws:PrincipalArn": {ana.ARN}}); got != want[i] {
						t.Errorf("%s with %q: got %v", block, v, got)
					}
				}
			}
		}
		check(tt.operator, tt.match, tt.mismatch, false)
		if tt.negation != "" {
			check(tt.negation, tt.mismatch, tt.match, true)
		}
	}
	for name := range operators {
		if !covered[name] {
			t.Errorf("no case for %s", name)
		}
	}
}

func TestConditionBlocks(t *testing.T) {
	const (
		twoKeys    = `"StringEquals":{"a:team":["hr","legal"],"a:role":"audit"},"Bool":{"a:mfa":true}`
		onlyTags   = `"ForAllValues:StringEquals":{"aws:TagKeys":["env","cost"]},"Null":{"aws:TagKeys":false}`
		withoutMFA = `"BoolIfExists":{"aws:MultiFactorAuthPresent":"false"}`
	)
	for _, tt := range []struct {
		block string
		keys  keys
		want  bool
	}{
		{``, nil, true},
		{twoKeys, keys{"a:team": {"legal"}, "a:role": {"audit"}, "a:mfa": {"true"}}, true},
		{twoKeys, keys{"a:team": {"legal"}, "a:role": {"pay"}, "a:mfa": {"true"}}, false},
		{twoKeys, keys{"a:team": {"legal"}, "a:role": {"audit"}}, false},
		{onlyTags, keys{"aws:TagKeys": {"cost", "env"}}, true},
		{onlyTags, keys{"aws:TagKeys": {"env", "dept"}}, false},
		{onlyTags, nil, false},
		{withoutMFA, nil, true},
		{withoutMFA, keys{"aws:MultiFactorAuthPresent": {"true"}}, false},
		{`"Null":{"aws:TokenIssueTime":"true"}`, nil, true},
		{`"Null":{"aws:TokenIssueTime":"true"}`, keys{"aws:TokenIssueTime": {"2020-01-01"}}, false},
		{`"StringEquals":{"a:team":"${a:unset}"}`, keys{"a:team": {""}}, false},
		{`"StringNotEquals":{"a:team":"${a:unset}"}`, keys{"a:team": {""}}, true},
		{`"StringEquals":{"a:team":"${a:unset, 'it''s'}"}`, keys{"a:team": {"it's"}}, true},
		{`"StringEquals":{"a:team":[]}`, keys{"a:team": {"hr"}}, false},
	} {
		if got := conditionHolds(t, tt.block, tt.keys); got != tt.want {
			t.Errorf("%s with %v: got %v", tt.block, tt.keys, got)
		}
	}
}

// A matcher that tried every way to share the text among the stars would never return.
func TestManyWildcardsFinish(t *testing.T) {
	block := `"StringLike":{"a:b":"` + strings.Repeat("*a", 200) + `b"}`
	text := strings.Repeat("a", 2000)
	if conditionHolds(t, block, keys{"a:b": {text}}) || !conditionHolds(t, block, keys{"a:b": {text + "b"}}) {
		t.Error("wrong answer")
	}
}
