package catalog

import "github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"

type role struct {
	RoleName                 string            `cfn:",name"`
	AssumeRolePolicyDocument resource.Document `cfn:",required"`
	Description              string
	MaxSessionDuration       *int
	permissions
}

func roleType() resource.Definition {
	return resource.Declaration[role]{
		Name: "AWS::IAM::Role", Attributes: []string{"Arn", "RoleId"}, IAM: true, MaxName: 64, Missing: []string{noSuchEntity},
		Create: func(r *run, p role) (string, error) {
			b := batch{r: r}
			b.do("iam:CreateRole", in{
				"RoleName": p.RoleName, "Path": p.Path, "AssumeRolePolicyDocument": p.AssumeRolePolicyDocument, "Description": p.Description,
				"MaxSessionDuration": p.MaxSessionDuration, "PermissionsBoundary": p.PermissionsBoundary, "Tags": allTags(r, p.Tags),
			})
			holder{"Role", p.RoleName}.setPolicies(&b, permissions{}, p.permissions)
			return p.RoleName, b.err
		},
		Read: readRole,
		Update: func(r *run, old, p role) error {
			const defaultSession = 3600
			b, h := batch{r: r}, holder{"Role", r.ID}
			b.when(!resource.Same(old.AssumeRolePolicyDocument, p.AssumeRolePolicyDocument), "iam:UpdateAssumeRolePolicy", h.with("PolicyDocument", p.AssumeRolePolicyDocument))
			b.when(old.Description != p.Description || !resource.Same(old.MaxSessionDuration, p.MaxSessionDuration), "iam:UpdateRole",
				in{"RoleName": r.ID, "Description": &p.Description, "MaxSessionDuration": or(p.MaxSessionDuration, defaultSession)})
			h.update(&b, old.permissions, p.permissions)
			return b.err
		},
		Delete: func(r *run, p role) error {
			b := batch{r: r}
			holder{"Role", r.ID}.setPolicies(&b, p.permissions, permissions{})
			b.do("iam:DeleteRole", in{"RoleName": r.ID})
			return b.err
		},
		List: listing[role]("iam:ListRoles", "Roles", "RoleName"),
	}
}

func readRole(r *run, _ role) (found resource.Found[role], err error) {
	v, err := get[struct {
		holderView
		RoleID, RoleName, Description string
		AssumeRolePolicyDocument      resource.Document
		MaxSessionDuration            *int
	}](r, "iam:GetRole", in{"RoleName": r.ID}, "Role")
	if err != nil {
		return found, err
	}
	held, err := holder{"Role", r.ID}.permissions(r, v.holderView)
	return resource.Found[role]{
		Properties: role{v.RoleName, unescaped(v.AssumeRolePolicyDocument), v.Description, v.MaxSessionDuration, held},
		UID:        v.RoleID, Attributes: resource.Attributes{"Arn": v.Arn, "RoleId": v.RoleID},
	}, err
}
