package awsauth

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	dev   = "arn:aws:iam::111122223333:role/Dev"
	roles = `# people
- rolearn: ` + dev + `
  username: first
- roleARN: ` + dev + `
  Username: dev:{{SessionName}} # the last one wins
  groups: [developers, 7]
`
)

func TestFind(t *testing.T) {
	for name, text := range map[string]string{"clean": roles, "BOM and CRLF": "\uFEFF" + strings.ReplaceAll(roles, "\n", "\r\n")} {
		c := Parse(map[string]string{RolesKey: text, UsersKey: "", AccountsKey: "- 012345670123\n- '444455556666'"})
		want := Mapping{dev, "dev:{{SessionName}}", []string{"developers", "7"}, RolesKey, 4}
		if got, ok := c.Find(strings.ToLower(dev), "111122223333"); !ok || !cmp.Equal(got, want) || c.Faults != nil {
			t.Errorf("%s: got %+v with the faults %v", name, got, c.Faults)
		}
		for account, want := range map[string]bool{"012345670123": true, "444455556666": true, "111122223333": false} {
			if _, ok := c.Find("arn:aws:iam::"+account+":user/a", account); ok != want {
				t.Errorf("%s: a user of %s is mapped: %t", name, account, ok)
			}
		}
	}
}

func TestAFaultNamesItsLineAndSparesTheOtherKeys(t *testing.T) {
	for text, want := range map[string]string{
		"- userarn: a\n  username: b: c\n":              "line 2 of mapUsers: mapping values are not allowed",
		"- userarn: a\n  username: b\n  groups: admins": "line 3 of mapUsers: groups must be a list",
		"- userarn: a\n  username: {{SessionName}}":     "line 2 of mapUsers: username must be text",
		"- userarn: a\n  userarn: b":                    `line 2 of mapUsers: mapping key "userarn" already defined`,
		"userarn: a":                                    "line 1 of mapUsers: it must be a list",
		"- userarn: a\n- b":                             "line 2 of mapUsers: an item must have userarn",
	} {
		c := Parse(map[string]string{RolesKey: roles, UsersKey: text})
		if len(c.Faults) != 1 || !strings.HasPrefix(c.Faults[0].Error(), want) {
			t.Errorf("%q: got %v, want %q", text, c.Faults, want)
		}
		_, role := c.Find(dev, "")
		if _, user := c.Find("a", ""); user || !role {
			t.Errorf("%q maps the user: %t, and the role: %t", text, user, role)
		}
	}
}

func TestEditsKeepWhatElseIsThere(t *testing.T) {
	node := Mapping{ARN: "arn:aws:iam::111122223333:role/node", Username: "system:node:{{EC2PrivateDNSName}}", Groups: []string{"system:nodes"}}
	for before, after := range map[string]string{"": "[]\n", "[]": "[]\n", roles: roles} {
		added, err := AddRole(before, node)
		if got, ok := Parse(map[string]string{RolesKey: added}).Find(node.ARN, ""); err != nil || !ok || got.Username != node.Username {
			t.Fatalf("adding to %q gave %q, %v", before, added, err)
		}
		if again, _ := AddRole(added, node); again != added {
			t.Errorf("adding twice gave %q", again)
		}
		if removed, err := RemoveRole(added, node); err != nil || removed != after {
			t.Errorf("removing from %q gave %q, %v", added, removed, err)
		}
	}
	if kept, _ := RemoveRole(roles, Mapping{ARN: dev, Username: node.Username}); kept != roles {
		t.Errorf("a mapping that somebody else wrote became %q", kept)
	}
	if kept, err := AddRole("a: b", node); kept != "a: b" || !errors.As(err, new(*Fault)) {
		t.Errorf("a broken mapRoles became %q, %v", kept, err)
	}
}

func TestCanonical(t *testing.T) {
	for arn, want := range map[string]string{
		"arn:aws:iam::1:role/a/b/c":      "arn:aws:iam::1:role/c",
		"arn:aws:iam::1:user/a/c":        "arn:aws:iam::1:user/a/c",
		"arn:aws:iam::1:user/x:role/a/c": "arn:aws:iam::1:user/x:role/a/c",
	} {
		if got := Canonical(arn); got != want {
			t.Errorf("Canonical(%q) = %q", arn, got)
		}
	}
}
