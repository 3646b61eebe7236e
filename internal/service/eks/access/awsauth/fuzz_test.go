package awsauth

import (
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// FuzzEdit checks that adding a node's role, and removing it again, changes whom the ConfigMap maps in no other way.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{roles, "- {rolearn: a, username: b, Username: c, USERNAME: d}", "", "[]", "# none\n", "- 012345670123", "[{rolearn: a, username: b}]", "- {rolearn: a, username: b, groups: }", "- &a {rolearn: a, username: b, groups: &g [c]}\n- *a\n- {rolearn: d, username: e, groups: *g}"} {
		f.Add(seed)
	}
	node := Mapping{ARN: "arn:aws:iam::111122223333:role/node", Username: "system:node:{{EC2PrivateDNSName}}", Groups: []string{"system:nodes"}, Key: RolesKey}
	f.Fuzz(func(t *testing.T, text string) {
		for _, err := range Parse(map[string]string{RolesKey: text, UsersKey: text, AccountsKey: text}).Faults {
			if _, ok := errors.AsType[*Fault](err); !ok {
				t.Fatalf("%v is no Fault", err)
			}
		}
		before := Parse(map[string]string{RolesKey: text})
		if _, mapped := before.Find(node.ARN, ""); mapped || before.Faults != nil {
			return
		}
		require := func(edited string, err error, want []Mapping) {
			got := Parse(map[string]string{RolesKey: edited})
			if err != nil || got.Faults != nil || !cmp.Equal(got.Mappings, want, cmpopts.IgnoreFields(Mapping{}, "Line"), cmpopts.EquateEmpty()) {
				t.Fatalf("%q became %q, which says %+v, %v", text, edited, got, err)
			}
		}
		added, err := AddRole(text, node)
		require(added, err, slices.Concat(before.Mappings, []Mapping{node}))
		removed, err := RemoveRole(added, node)
		require(removed, err, before.Mappings)
	})
}
