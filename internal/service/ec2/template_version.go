package ec2

import (
	"errors"
	"strconv"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The names by which a version can be asked for, besides its number.
const (
	LatestVersion  = "$Latest"
	DefaultVersion = "$Default"
)

type versionKey struct {
	TemplateID string `db:"template_id"`
	Version    int    `db:"version"`
}

type versionRow struct {
	versionKey
	Description string    `db:"description"`
	Created     time.Time `db:"created"`
	CreatedBy   string    `db:"created_by"`
	TemplateData
}

// listItem places a row in one of a version's lists.
type listItem struct {
	versionKey
	Position int `db:"position"`
}

type (
	deviceRow struct {
		listItem
		BlockDevice
	}
	interfaceRequestRow struct {
		listItem
		InterfaceRequest
	}
	tagSpecificationRow struct {
		listItem
		ResourceType string   `db:"resource_type"`
		Keys         []string `db:"tag_keys"`
		Values       []string `db:"tag_values"`
	}
)

var (
	templateVersions     = store.NewTable[versionRow]("ec2_template_versions", "template_id", "version")
	deviceRows           = store.NewTable[deviceRow]("ec2_template_devices", "template_id", "version", "position")
	interfaceRequestRows = store.NewTable[interfaceRequestRow]("ec2_template_interfaces", "template_id", "version", "position")
	tagSpecificationRows = store.NewTable[tagSpecificationRow]("ec2_template_tags", "template_id", "version", "position")
)

func (v versionRow) insert(tx *store.Tx) error {
	err := templateVersions.Insert(tx, v)
	for i := 0; err == nil && i < len(v.BlockDeviceMappings); i++ {
		err = deviceRows.Insert(tx, deviceRow{listItem{v.versionKey, i}, v.BlockDeviceMappings[i]})
	}
	for i := 0; err == nil && i < len(v.NetworkInterfaces); i++ {
		err = interfaceRequestRows.Insert(tx, interfaceRequestRow{listItem{v.versionKey, i}, v.NetworkInterfaces[i]})
	}
	for i := 0; err == nil && i < len(v.TagSpecifications); i++ {
		spec := v.TagSpecifications[i]
		keys, values := mapped(spec.Tags, func(t tag) string { return t.Key }), mapped(spec.Tags, func(t tag) string { return t.Value })
		err = tagSpecificationRows.Insert(tx, tagSpecificationRow{listItem{v.versionKey, i}, spec.ResourceType, keys, values})
	}
	return err
}

func (r tagSpecificationRow) specification() TagSpecification {
	spec := TagSpecification{ResourceType: r.ResourceType}
	for i, key := range r.Keys {
		spec.Tags = append(spec.Tags, tag{key, r.Values[i]})
	}
	return spec
}

// listOfVersion reads one of a version's lists, which is nil if it has no items.
func listOfVersion[R, T any](tx *store.Tx, table *store.Table[R], key versionKey, item func(R) T) ([]T, error) {
	rows, err := table.All(tx, "WHERE template_id = $1 AND version = $2 ORDER BY position", key.TemplateID, key.Version)
	if len(rows) == 0 {
		return nil, err
	}
	return mapped(rows, item), err
}

func (t Template) version(tx *store.Tx, number int) (versionRow, error) {
	v, err := templateVersions.Get(tx, t.ID, number)
	if errors.Is(err, store.ErrNotFound) {
		return v, TemplateVersionNotFound.Errorf("Could not find version %d of launch template %s.", number, t.ID)
	}
	if err == nil {
		v.BlockDeviceMappings, err = listOfVersion(tx, deviceRows, v.versionKey, func(r deviceRow) BlockDevice { return r.BlockDevice })
	}
	if err == nil {
		v.NetworkInterfaces, err = listOfVersion(tx, interfaceRequestRows, v.versionKey, func(r interfaceRequestRow) InterfaceRequest { return r.InterfaceRequest })
	}
	if err == nil {
		v.TagSpecifications, err = listOfVersion(tx, tagSpecificationRows, v.versionKey, tagSpecificationRow.specification)
	}
	return v, err
}

// versionCalled finds a version by its number, $Latest or $Default. No text stands for $Default.
func (t Template) versionCalled(tx *store.Tx, text string) (versionRow, error) {
	number, err := t.parseVersion(text)
	if err != nil {
		return versionRow{}, err
	}
	return t.version(tx, number)
}

func (t Template) parseVersion(text string) (int, error) {
	switch text {
	case LatestVersion:
		return t.Version, nil
	case DefaultVersion, "":
		return t.Default, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, invalidValue.Errorf("The launch template version '%.40s' is not a positive number, $Latest or $Default.", text)
	}
	return n, nil
}

func (t Template) versionNumbers(tx *store.Tx) ([]int, error) {
	return store.Values[int](tx, "SELECT version FROM ec2_template_versions WHERE template_id = $1 ORDER BY version", t.ID)
}

// addVersion never reuses the number of a deleted version.
func (t *Template) addVersion(c *api.Call, data TemplateData, description string) (versionRow, error) {
	const longestDescription = 255
	if len(description) > longestDescription {
		return versionRow{}, invalidValue.Errorf("VersionDescription is limited to %d characters.", longestDescription)
	}
	if err := data.check(); err != nil {
		return versionRow{}, err
	}
	if err := checkRoom(c.Tx, templateVersionQuota, "VersionLimitExceeded", templateVersions, "template_id", t.ID); err != nil {
		return versionRow{}, err
	}
	t.Issued++
	t.Version = t.Issued
	v := versionRow{versionKey{t.ID, t.Version}, description, c.Now, c.Caller.ARN, data}
	if err := templates.Update(c.Tx, *t); err != nil {
		return v, err
	}
	return v, v.insert(c.Tx)
}
