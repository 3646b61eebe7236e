package catalog

import (
	"cmp"
	"errors"

	"github.com/slipway-k8s/slipway/internal/service/cloudformation/resource"
)

const kmsNotFound = "NotFoundException"

type key struct {
	Description                               string
	KeySpec, KeyUsage, Origin                 string `cfn:",createOnly"`
	MultiRegion                               *bool  `cfn:",createOnly"`
	KeyPolicy                                 resource.Document
	Enabled, EnableKeyRotation                *bool
	BypassPolicyLockoutSafetyCheck            *bool
	RotationPeriodInDays, PendingWindowInDays *int
	Tags                                      tagList
}

type keyTag struct {
	TagKey   string
	TagValue string `wire:",always"`
}

func keyTags(tags map[string]string) []keyTag {
	return mapped(listTags(tags), func(t tag) keyTag { return keyTag{t.Key, t.Value} })
}

func keyType() resource.Definition {
	return resource.Declaration[key]{
		Name: "AWS::KMS::Key", Attributes: []string{"Arn", "KeyId"}, Missing: []string{kmsNotFound},
		Create: func(r *run, p key) (string, error) {
			id, err := getText(r, "kms:CreateKey", in{
				"Description": p.Description, "KeySpec": p.KeySpec, "KeyUsage": p.KeyUsage, "Origin": p.Origin, "MultiRegion": p.MultiRegion,
				"Policy": p.KeyPolicy, "BypassPolicyLockoutSafetyCheck": p.BypassPolicyLockoutSafetyCheck, "Tags": keyTags(r.Tags(p.Tags.byKey())),
			}, "KeyMetadata", "KeyId")
			b := batch{r, err}
			switchKey(&b, id, key{}, p)
			return id, b.err
		},
		Read: readKey,
		Update: func(r *run, old, p key) error {
			set, removed := r.TagChanges(old.Tags.byKey(), p.Tags.byKey())
			b := batch{r: r}
			b.when(old.Description != p.Description, "kms:UpdateKeyDescription", in{"KeyId": r.ID, "Description": &p.Description})
			b.when(removed != nil, "kms:UntagResource", in{"KeyId": r.ID, "TagKeys": removed})
			b.when(set != nil, "kms:TagResource", in{"KeyId": r.ID, "Tags": keyTags(set)})
			switchKey(&b, r.ID, old, p)
			b.when(p.KeyPolicy != "" && !resource.Same(old.KeyPolicy, p.KeyPolicy), "kms:PutKeyPolicy",
				in{"KeyId": r.ID, "Policy": p.KeyPolicy, "BypassPolicyLockoutSafetyCheck": p.BypassPolicyLockoutSafetyCheck})
			return b.err
		},
		Delete: func(r *run, p key) error {
			return r.Do("kms:ScheduleKeyDeletion", in{"KeyId": r.ID, "PendingWindowInDays": p.PendingWindowInDays})
		},
		List: func(r *run, _ key) (ids []string, err error) {
			listed, err := texts(r, "kms:ListKeys", nil, "Keys", "KeyId")
			for _, id := range listed {
				if _, failure := describeKey(r, id); !errors.Is(failure, resource.ErrNotFound) {
					ids = append(ids, id)
				}
			}
			return ids, err
		},
	}
}

// switchKey changes a key's rotation while the key is enabled, as KMS requires.
func switchKey(b *batch, id string, old, p key) {
	wasOn, on, rotated := or(old.Enabled, true), or(p.Enabled, true), or(p.EnableKeyRotation, false)
	rotationChanged := rotated != or(old.EnableKeyRotation, false) || !resource.Same(old.RotationPeriodInDays, p.RotationPeriodInDays)
	b.when(on && !wasOn, "kms:EnableKey", in{"KeyId": id})
	b.when(rotationChanged && rotated, "kms:EnableKeyRotation", in{"KeyId": id, "RotationPeriodInDays": p.RotationPeriodInDays})
	b.when(rotationChanged && !rotated, "kms:DisableKeyRotation", in{"KeyId": id})
	b.when(wasOn && !on, "kms:DisableKey", in{"KeyId": id})
}

type keyView struct {
	key
	KeyID, Arn, KeyState string
}

// describeKey takes a key that is waiting to be deleted for gone.
func describeKey(r *run, id string) (keyView, error) {
	v, err := get[keyView](r, "kms:DescribeKey", in{"KeyId": id}, "KeyMetadata")
	if v.KeyState == "PendingDeletion" {
		err = resource.ErrNotFound
	}
	return v, err
}

func readKey(r *run, _ key) (found resource.Found[key], err error) {
	v, err := describeKey(r, r.ID)
	if err != nil {
		return found, err
	}
	named := in{"KeyId": r.ID}
	var policyErr, rotationErr error
	v.KeyPolicy, policyErr = get[resource.Document](r, "kms:GetKeyPolicy", named, "Policy")
	v.EnableKeyRotation, rotationErr = get[*bool](r, "kms:GetKeyRotationStatus", named, "KeyRotationEnabled")
	tags, err := all[keyTag](r, "kms:ListResourceTags", named, "Tags")
	v.Tags = mapped(tags, func(t keyTag) tag { return tag{t.TagKey, t.TagValue} })
	return resource.Found[key]{Properties: v.key, UID: v.KeyID, Attributes: resource.Attributes{"Arn": v.Arn, "KeyId": v.KeyID}}, cmp.Or(policyErr, rotationErr, err)
}

type alias struct {
	AliasName   string `cfn:",required,createOnly"`
	TargetKeyID string `cfn:",required"`
}

func aliasType() resource.Definition {
	type view struct {
		alias
		Incarnation string
	}
	return resource.Declaration[alias]{
		Name:   "AWS::KMS::Alias",
		Create: func(r *run, p alias) (string, error) { return p.AliasName, r.Do("kms:CreateAlias", p) },
		Read: func(r *run, _ alias) (resource.Found[alias], error) {
			v, err := find(r, "kms:ListAliases", nil, "Aliases", func(v view) bool { return v.AliasName == r.ID })
			return resource.Found[alias]{Properties: v.alias, UID: v.Incarnation}, err
		},
		Update: func(r *run, old, p alias) error {
			b := batch{r: r}
			b.when(old != p, "kms:UpdateAlias", p)
			return b.err
		},
		Delete: deletion[alias]("kms:DeleteAlias", "AliasName"),
		List:   listing[alias]("kms:ListAliases", "Aliases", "AliasName"),
	}
}
