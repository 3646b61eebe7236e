package catalog

import (
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

type instanceProfile struct {
	InstanceProfileName string   `cfn:",name"`
	Path                string   `cfn:",createOnly"`
	Roles               []string `cfn:",required"`
}

func instanceProfileType() resource.Definition {
	setRoles := func(b *batch, name string, old, roles []string) {
		for _, role := range without(old, roles) {
			b.undo("iam:RemoveRoleFromInstanceProfile", in{"InstanceProfileName": name, "RoleName": role}, noSuchEntity)
		}
		for _, role := range without(roles, old) {
			b.do("iam:AddRoleToInstanceProfile", in{"InstanceProfileName": name, "RoleName": role})
		}
	}
	return resource.Declaration[instanceProfile]{
		Name: "AWS::IAM::InstanceProfile", Attributes: []string{"Arn"}, IAM: true, MaxName: 128, Missing: []string{noSuchEntity},
		Create: func(r *run, p instanceProfile) (string, error) {
			b := batch{r: r}
			b.do("iam:CreateInstanceProfile", in{"InstanceProfileName": p.InstanceProfileName, "Path": p.Path})
			setRoles(&b, p.InstanceProfileName, nil, p.Roles)
			return p.InstanceProfileName, b.err
		},
		Read: func(r *run, _ instanceProfile) (resource.Found[instanceProfile], error) {
			type member struct{ RoleName string }
			v, err := get[struct {
				InstanceProfileName, InstanceProfileID, Path, Arn string
				Roles                                             []member
			}](r, "iam:GetInstanceProfile", in{"InstanceProfileName": r.ID}, "InstanceProfile")
			return resource.Found[instanceProfile]{
				Properties: instanceProfile{v.InstanceProfileName, v.Path, mapped(v.Roles, func(m member) string { return m.RoleName })},
				UID:        v.InstanceProfileID, Attributes: resource.Attributes{"Arn": v.Arn},
			}, err
		},
		Update: func(r *run, old, p instanceProfile) error {
			b := batch{r: r}
			setRoles(&b, r.ID, old.Roles, p.Roles)
			return b.err
		},
		Delete: func(r *run, p instanceProfile) error {
			b := batch{r: r}
			setRoles(&b, r.ID, p.Roles, nil)
			b.do("iam:DeleteInstanceProfile", in{"InstanceProfileName": r.ID})
			return b.err
		},
		List: listing[instanceProfile]("iam:ListInstanceProfiles", "InstanceProfiles", "InstanceProfileName"),
	}
}
