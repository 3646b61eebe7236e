package ssm

import (
	"encoding/json"
	"strings"

	"github.com/slipway-k8s/slipway/internal/service/ec2"
)

// publicPrefix begins the names of what AWS publishes to every account.
const publicPrefix = "/aws/"

// amazonLinuxPaths has the part of a parameter's name that stands for each AMI type.
var amazonLinuxPaths = map[string]string{
	"AL2023_x86_64_STANDARD": "amazon-linux-2023/x86_64/standard",
	"AL2023_ARM_64_STANDARD": "amazon-linux-2023/arm64/standard",
	"AL2_x86_64":             "amazon-linux-2",
	"AL2_ARM_64":             "amazon-linux-2-arm64",
}

// publicParameters names each of a Region's node images twice: as the current one, and by its own version.
func publicParameters(region string) (all []parameter) {
	for _, image := range ec2.NodeImages(region) {
		add := func(name, value string) {
			all = append(all, parameter{Name: name, Type: plainText, Value: value, Version: 1, Modified: image.Created})
		}
		if strings.HasPrefix(image.AMIType, "BOTTLEROCKET") {
			for _, version := range []string{"latest", image.ReleaseVersion} {
				path := "/aws/service/bottlerocket/aws-k8s-" + image.Minor + "/" + image.Arch + "/" + version
				add(path+"/image_id", image.ID)
				add(path+"/image_version", image.ReleaseVersion)
			}
			continue
		}
		fields := map[string]string{"schema_version": "2", "image_id": image.ID, "image_name": image.Name, "release_version": image.ReleaseVersion}
		summary, _ := json.Marshal(fields) // strings cannot fail
		for _, version := range []string{"recommended", image.Name} {
			path := "/aws/service/eks/optimized-ami/" + image.Minor + "/" + amazonLinuxPaths[image.AMIType] + "/" + version
			add(path, string(summary))
			for field, value := range fields {
				add(path+"/"+field, value)
			}
		}
	}
	return all
}
