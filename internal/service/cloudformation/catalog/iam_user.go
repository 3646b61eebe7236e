package catalog

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type user struct {
	UserName string `cfn:",name"`
	Groups   []string
	permissions
}

func userType() resource.Definition {
	setGroups := func(b *batch, name string, old, groups []string) {
		for _, group := range without(old, groups) {
			b.undo("iam:RemoveUserFromGroup", in{"UserName": name, "GroupName": group}, noSuchEntity)
		}
		for _, group := range without(groups, old) {
			b.do("iam:AddUserToGroup", in{"UserName": name, "GroupName": group})
		}
	}
	return resource.Declaration[user]{
		Name: "AWS::IAM::User", Attributes: []string{"Arn"}, IAM: true, MaxName: 64, Missing: []string{noSuchEntity},
		Create: func(r *run, p user) (string, error) {
			b := batch{r: r}
			b.do("iam:CreateUser", in{"UserName": p.UserName, "Path": p.Path, "PermissionsBoundary": p.PermissionsBoundary, "Tags": allTags(r, p.Tags)})
			holder{"User", p.UserName}.setPolicies(&b, permissions{}, p.permissions)
			setGroups(&b, p.UserName, nil, p.Groups)
			return p.UserName, b.err
		},
		Read: readUser,
		Update: func(r *run, old, p user) error {
			b := batch{r: r}
			holder{"User", r.ID}.update(&b, old.permissions, p.permissions)
			setGroups(&b, r.ID, old.Groups, p.Groups)
			return b.err
		},
		Delete: func(r *run, p user) error {
			b := batch{r: r}
			holder{"User", r.ID}.setPolicies(&b, p.permissions, permissions{})
			setGroups(&b, r.ID, p.Groups, nil)
			b.do("iam:DeleteUser", in{"UserName": r.ID})
			return b.err
		},
		List: listing[user]("iam:ListUsers", "Users", "UserName"),
	}
}

func readUser(r *run, _ user) (found resource.Found[user], err error) {
	v, err := get[struct {
		holderView
		UserID, UserName string
	}](r, "iam:GetUser", in{"UserName": r.ID}, "User")
	if err != nil {
		return found, err
	}
	held, heldErr := holder{"User", r.ID}.permissions(r, v.holderView)
	groups, err := texts(r, "iam:ListGroupsForUser", in{"UserName": r.ID}, "Groups", "GroupName")
	return resource.Found[user]{Properties: user{v.UserName, groups, held}, UID: v.UserID, Attributes: resource.Attributes{"Arn": v.Arn}}, cmp.Or(heldErr, err)
}
