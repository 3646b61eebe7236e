package policy

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func withCondition(block string) string {
	return document(allowAll, `{"Effect":"Allow","Action":"*","Resource":"*","Condition":`+block+`}`)
}

func allowing(elements string) string { return document(`{"Effect":"Allow",` + elements + `}`) }

var refusals = []struct {
	kind                    Kind
	document, message, note string
}{
	{Identity, ``, syntaxErrors, "line 1, column 1"},
	{Identity, "{\r\n \"Statement\": [,]}", syntaxErrors, "line 2, column 16"},
	{Identity, document(allowAll) + "x", syntaxErrors, "after top-level value"},
	{Identity, document(allowAll)[:50], syntaxErrors, "unexpected end"},
	{Identity, "{\"Id\":\"\xff\"}", syntaxErrors, "not UTF-8"},
	{Identity, strings.Repeat(" ", maxLength) + "{}", syntaxErrors, "longer than 131072"},
	{Identity, strings.Repeat("[", 50) + strings.Repeat("]", 50), syntaxErrors, "nested more than"},
	{Identity, `null`, syntaxErrors, "expected an object"},
	{Identity, document(), syntaxErrors, "no Statement"},
	{Identity, `{"Version":"2012-10-18"}`, syntaxErrors, "Version, line 1, column 12"},
	{Identity, `{"Id":1}`, syntaxErrors, "Id, line 1"},
	{Identity, `{"statement":[]}`, syntaxErrors, "unknown element"},
	{Identity, allowing(`"Effect":"Deny"`), syntaxErrors, "Statement[0].Effect, line 1, column 56: the key appears twice"},
	{Identity, document(`{}`), syntaxErrors, "no Effect"},
	{Identity, document(`{"Effect":"allow"}`), legacyParsing, "letter case"},
	{Identity, document(`{"Effect":"Permit"}`), syntaxErrors, "Allow or Deny"},
	{Identity, allowing(`"Sid":"a-b"`), "Statement IDs (SID) must be alpha-numeric.", "Statement[0].Sid"},
	{Identity, document(`{"Sid":"a",`+allowAll[1:], `{"Sid":"a"}`), "Statement IDs (SID) in a single policy must be unique.", "Statement[1].Sid"},
	{Identity, allowing(`"Action":[],"Resource":"*"`), "Policy statement must contain actions.", "Statement[0]"},
	{Identity, allowing(`"Action":"*"`), "Policy statement must contain resources.", "Statement[0]"},
	{Identity, allowing(`"Action":"*","NotAction":"a:b"`), syntaxErrors, "both Action and NotAction"},
	{Identity, allowing(`"Action":["a:b",1]`), syntaxErrors, "Action[1]"},
	{Identity, allowing(`"Action":"List*"`), "Actions/Conditions must be prefaced by a vendor", "Action"},
	{Identity, allowing(`"Action":"a:b:c"`), "Actions/Condition can contain only one colon.", "Action"},
	{Identity, allowing(`"Action":"*:List"`), "Vendor * is not valid", "Action"},
	{Identity, allowing(`"Action":"*","Resource":"dev"`), `Resource dev must be in ARN format or "*".`, "Resource"},
	{Identity, allowing(`"Action":"*","Resource":"\u001b[2J"`), `Resource "\x1b[2J" must be`, "Resource"},
	{Identity, allowing(`"Action":"*","Resource":"arn:gcp:s3:::a"`), `Partition "gcp" is not valid`, "Resource"},
	{Identity, allowing(`"Action":"*","Resource":"arn:aws:s*:::a"`), "Resource vendor must be fully qualified", "Resource"},
	{Identity, allowing(`"Action":"*","Resource":"arn:aws:iam:us-east-1:*:role/a"`), "IAM resource", "region information"},
	{Identity, allowing(`"Action":"*","Resource":"arn:aws:s3:::${aws:username"`), legacyParsing, "policy variable"},
	{Identity, document(allowTo("AWS", home)), "Policy document should not specify a principal.", "Principal"},
	{Identity, withCondition(`[]`), syntaxErrors, "Statement[1].Condition"},
	{Identity, withCondition(`{"Foo":{"a:b":"c"}}`), syntaxErrors, "Statement[1].Condition.Foo, line 2"},
	{Identity, withCondition(`{"NullIfExists":{"a:b":true}}`), syntaxErrors, "unknown condition operator"},
	{Identity, withCondition(`{"Bool":true}`), syntaxErrors, "object of condition keys"},
	{Identity, withCondition(`{"Bool":{"mfa":true}}`), "Conditions must be prefaced by a vendor.", "Bool.mfa"},
	{Identity, withCondition(`{"StringEquals":{"a:b":null}}`), syntaxErrors, "StringEquals.a:b"},
	{Identity, withCondition(`{"Bool":{"a:b":"yes"}}`), legacyParsing, "true or false"},
	{Identity, withCondition(`{"IpAddress":{"a:b":["10.0.0.0/8","10.0.0.0/33"]}}`), legacyParsing, "a:b[1]"},
	{Identity, withCondition(`{"DateEquals":{"a:b":"2020-02-30"}}`), legacyParsing, "ISO 8601"},
	{Identity, withCondition(`{"NumericEquals":{"a:b":"NaN"}}`), legacyParsing, "a number"},
	{Identity, withCondition(`{"BinaryEquals":{"a:b":"!"}}`), legacyParsing, "base64"},
	{Identity, withCondition(`{"ArnLike":{"a:b":"admin"}}`), legacyParsing, "an ARN"},
	{Trust, document(allowAll), "Missing required field Principal", "Statement[0]"},
	{Trust, allowing(`"Principal":{"AWS":[]}`), "Missing required field Principal", "nobody"},
	{Trust, allowing(`"Principal":"*"`), "AssumeRolepolicy contained an invalid principal", `{"AWS": "*"}`},
	{Trust, allowing(`"Principal":"` + home + `"`), syntaxErrors, "expected an object"},
	{Trust, allowing(`"NotPrincipal":{"AWS":"*"}`), "Has prohibited field NotPrincipal", "Statement[0]"},
	{Trust, allowing(`"Principal":{"AWS":"*"},"Action":"sts:AssumeRole","Resource":"*"`), "Has prohibited field Resource", "Statement[0]"},
	{Trust, allowing(`"Principal":{"AWS":"*"},"Action":"eks:*"`), "AssumeRole policy may only specify STS", "Action"},
	{Trust, document(allowTo("AWS", "arn:aws:iam::"+home+":role/*")), `Invalid principal in policy: "AWS":`, "Principal.AWS"},
	{Trust, document(allowTo("AWS", "arn:aws:iam::"+home+":group/a")), `Invalid principal in policy: "AWS":`, "Principal.AWS"},
	{Trust, document(allowTo("Service", "*")), `Invalid principal in policy: "SERVICE":"*"`, "Principal.Service"},
	{Trust, document(allowTo("Role", "a")), syntaxErrors, "Principal.Role"},
}

func TestMalformedPolicyIsRefusedWithItsPlace(t *testing.T) {
	for _, tt := range refusals {
		_, err := Parse(tt.document, tt.kind)
		var syntax *SyntaxError
		if !errors.As(err, &syntax) || !strings.HasPrefix(err.Error(), tt.message) || !strings.Contains(err.Error(), tt.note) {
			t.Errorf("%.200s\n got %v\nwant %s ... %s", tt.document, err, tt.message, tt.note)
		}
	}
}

func TestPolicyIsAcceptedAsPeopleSendIt(t *testing.T) {
	p, err := Parse("\uFEFF{\r\n\"Id\":\"x\",\"Statement\":{\"Sid\":\"\",\"Effect\":\"Allow\",\"Action\":\"EKS:list*\",\"Resource\":\"*\",\r\n"+
		`"Condition":{"Bool":{"AWS:securetransport":true},"NumericLessThan":{"aws:EpochTime":2e9}}}}`+"\r\n", Identity)
	if err != nil {
		t.Fatal(err)
	}
	r := Request{Principal: ana, Action: "eks:ListClusters", Resource: "*", Context: keys{"aws:SecureTransport": {"true"}, "aws:EpochTime": {"1700000000"}}.context()}
	if d := Evaluate(r, Policies{Identity: []Source{{Policy: p}}}); d.Effect != Allowed {
		t.Errorf("got %v", d.Effect)
	}
}

func TestAWSPrincipals(t *testing.T) {
	trust := source(t, Trust, allowTo("AWS", ana.ARN), allowTo("AWS", "*"), allowTo("Service", eks.ARN), allowTo("AWS", abroad), allowTo("AWS", ana.ARN))
	if got := trust.Policy.AWSPrincipals(); !slices.Equal(got, []string{ana.ARN, abroad}) {
		t.Errorf("got %q", got)
	}
}

func hasControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) })
}

// FuzzParse checks that a document is refused with a SyntaxError or can be
// evaluated, and that neither way puts a control character in front of a person.
func FuzzParse(f *testing.F) {
	for _, tt := range refusals {
		if len(tt.document) < 1000 {
			f.Add(tt.document, uint8(tt.kind), "a")
		}
	}
	f.Add(withCondition(`{"StringLike":{"a:b":"${a:b}?${*}"}}`), uint8(Identity), "\xff*")
	f.Add(allowing(`"Action":"sts:\u009b","Resource":"arn:aws:s3:::\u001b"`), uint8(Identity), "\x1b[2J\u009b\u202e\x7f")
	f.Add(document(allowTo("AWS", home)), uint8(Trust), "a")
	f.Fuzz(func(t *testing.T, text string, kind uint8, value string) {
		parsed, err := Parse(text, Kind(kind%3))
		if err != nil {
			var syntax *SyntaxError
			if !errors.As(err, &syntax) || hasControl(err.Error()) {
				t.Fatalf("bad error %q", err)
			}
			return
		}
		p := Policies{Resource: &Source{Name: value, Policy: parsed}}
		if parsed.kind == Identity {
			p = Policies{Identity: []Source{*p.Resource}}
		}
		r := Request{Principal: ana, Action: "sts:AssumeRole", Resource: "arn:aws:s3:::" + value, Context: keys{"a:b": {value}}.context()}
		if matched, _ := Trace(r, p); (len(matched) == 0) != (Evaluate(r, p).Effect == ImplicitDeny) {
			t.Errorf("Trace and Evaluate disagree: %v", matched)
		}
		if why := Explain(r, p); why == "" || hasControl(why) {
			t.Errorf("bad explanation %q", why)
		}
	})
}
