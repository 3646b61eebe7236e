package imds

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/kube/worker/nodetoken"
)

const rolesPath = "/meta-data/iam/security-credentials"

// tree holds each item under its path below the version.
type tree map[string]string

// lookUp returns an item, or the listing of a directory.
func (t tree) lookUp(path string) (string, bool) {
	if text, ok := t[path]; ok {
		return text, true
	}
	var names []string
	for item := range t {
		if rest, ok := strings.CutPrefix(item, path+"/"); ok {
			names = append(names, strings.SplitAfter(rest, "/")[0])
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "\n"), len(names) > 0
}

func treeOf(i Instance) tree {
	lifeCycle, nic := "on-demand", "/meta-data/network/interfaces/macs/"+i.MAC
	if i.Spot {
		lifeCycle = "spot"
	}
	t := tree{
		"/dynamic/instance-identity/document":    identityDocument(i),
		"/user-data":                             string(i.UserData),
		"/meta-data/ami-id":                      i.ImageID,
		"/meta-data/hostname":                    i.Hostname,
		"/meta-data/instance-id":                 i.ID,
		"/meta-data/instance-life-cycle":         lifeCycle,
		"/meta-data/instance-type":               i.Type,
		"/meta-data/local-hostname":              i.Hostname,
		"/meta-data/local-ipv4":                  i.Address.String(),
		"/meta-data/mac":                         i.MAC,
		"/meta-data/placement/availability-zone": i.Zone,
		"/meta-data/placement/region":            i.Region,
		"/meta-data/services/domain":             "amazonaws.com",
		"/meta-data/services/partition":          "aws",

		nic + "/device-number": "0",
		nic + "/interface-id":  i.InterfaceID,
		nic + "/mac":           i.MAC,
		nic + "/owner-id":      i.Account,
		nic + "/subnet-id":     i.SubnetID,
		nic + "/vpc-id":        i.VPCID,
	}
	if i.ProfileARN != "" {
		t["/meta-data/iam/info"] = document(struct {
			Code, LastUpdated string
			ARN               string `json:"InstanceProfileArn"`
			ID                string `json:"InstanceProfileId"`
		}{
			"Success", stamp(i.Launched), i.ProfileARN, i.ProfileID,
		})
		t[rolesPath+"/"] = "" // it only puts the directory in its parent's listing
	}
	return t
}

func identityDocument(i Instance) string {
	return document(struct {
		Account      string `json:"accountId"`
		Architecture string `json:"architecture"`
		Zone         string `json:"availabilityZone"`
		ImageID      string `json:"imageId"`
		ID           string `json:"instanceId"`
		Type         string `json:"instanceType"`
		Launched     string `json:"pendingTime"`
		Address      string `json:"privateIp"`
		Region       string `json:"region"`
		Version      string `json:"version"`
	}{i.Account, i.Architecture, i.Zone, i.ImageID, i.ID, i.Type, stamp(i.Launched), i.Address.String(), i.Region, "2017-09-30"})
}

func treeOfRole(session nodetoken.Credentials, now time.Time) tree {
	return tree{rolesPath + "/" + session.RoleName: document(struct {
		Code, LastUpdated, Type            string
		AccessKeyID                        string `json:"AccessKeyId"`
		SecretAccessKey, Token, Expiration string
	}{"Success", stamp(now), "AWS-HMAC", session.AccessKeyID, session.SecretAccessKey, session.SessionToken, stamp(session.Expiration)})}
}

func document[T any](fields T) string {
	text, _ := json.MarshalIndent(fields, "", "  ") // strings always encode
	return string(text)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
