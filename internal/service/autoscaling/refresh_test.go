package autoscaling_test

import (
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/service/ec2/ec2test"
)

const refreshesPath = "DescribeInstanceRefreshesResult/InstanceRefreshes"

// awaitRefreshes waits for the refreshes' statuses, newest first.
func (r rig) awaitRefreshes(want string, pairs ...string) {
	r.t.Helper()
	ec2test.Await(r.t, want, func() string { return r.api.Call("DescribeInstanceRefreshes", own).Get(refreshesPath + "/Status") })
	r.api.Call("DescribeInstanceRefreshes", own).Expect(refreshesPath, pairs...)
}

// twoInService makes a group on its template's latest version.
func (r rig) twoInService() []string {
	r.t.Helper()
	r.createOwn(byTemplate, "LaunchTemplate.Version=$Latest", "DesiredCapacity=2")
	for _, id := range r.awaitStates("Pending,Pending") {
		r.Report(r.t, id, fleet.Running, "")
	}
	return r.awaitStates("InService,InService")
}

func TestRefreshReplacesOneAtATimeAndWaitsForWarmup(t *testing.T) {
	r := start(t)
	old := r.twoInService()
	r.api.Call("StartInstanceRefresh", own, "Preferences.SkipMatching=true")
	r.awaitRefreshes("Successful", "PercentageComplete=100")

	r.ec2.Call("CreateLaunchTemplateVersion", "LaunchTemplateName=nodes", "SourceVersion=1", "LaunchTemplateData.InstanceType=t3.small")
	r.api.Call("StartInstanceRefresh", own, "Strategy=Rolling", "Preferences.SkipMatching=true", "Preferences.MinHealthyPercentage=66", "Preferences.InstanceWarmup=300")
	r.api.Refused("InstanceRefreshInProgress", "InProgress", "StartInstanceRefresh", own)
	r.Report(t, r.awaitStates("Terminating,InService,Pending")[2], fleet.Running, "")
	r.ReportDestroyed(t, old[0])
	r.awaitStates("InService,InService")
	r.awaitRefreshes("InProgress,Successful", "PercentageComplete=50,100", "InstancesToUpdate=1,0")

	r.advance(301 * time.Second)
	r.Report(t, r.awaitStates("Terminating,InService,Pending")[2], fleet.Running, "")
	r.ReportDestroyed(t, old[1])
	r.awaitStates("InService,InService")
	r.awaitRefreshes("InProgress,Successful", "InstancesToUpdate=0,0")
	r.advance(301 * time.Second)
	r.awaitRefreshes("Successful,Successful", "Preferences/MinHealthyPercentage=66,90")
	r.api.Call("DescribeAutoScalingGroups").Expect(groupsPath, "Instances/InstanceType=t3.small,t3.small")
}

func TestRefreshLaunchesFirstAndCanBeCancelled(t *testing.T) {
	r := start(t)
	r.twoInService()
	r.api.Refused("ActiveInstanceRefreshNotFound", "own", "CancelInstanceRefresh", own)
	r.api.Call("StartInstanceRefresh", own, "Preferences.MinHealthyPercentage=100")
	r.Report(t, r.awaitStates("InService,InService,Pending")[2], fleet.Running, "")
	ids := r.awaitStates("Terminating,InService,InService,Pending")

	r.api.Call("CancelInstanceRefresh", own)
	r.awaitRefreshes("Cancelling")
	r.ReportDestroyed(t, ids[0])
	// The surge goes, and which member that takes is the termination policy's choice.
	var leaving string
	ec2test.Await(t, "found", func() string {
		reply := r.api.Call("DescribeAutoScalingGroups")
		members, states := reply.All(groupsPath+"/Instances/InstanceId"), reply.All(groupsPath+"/Instances/LifecycleState")
		for i, state := range states {
			if state == "Terminating" && members[i] != ids[0] {
				leaving = members[i]
				return "found"
			}
		}
		return ""
	})
	r.ReportDestroyed(t, leaving)
	if leaving != ids[3] {
		r.Report(t, ids[3], fleet.Running, "")
	}
	r.awaitRefreshes("Cancelled")
	r.awaitStates("InService,InService")
}

func TestRefreshFailsOnAProtectedInstance(t *testing.T) {
	r := start(t)
	ids := r.twoInService()
	r.api.Call("SetInstanceProtection", own, "InstanceIds.member.1="+ids[0], "InstanceIds.member.2="+ids[1], "ProtectedFromScaleIn=true")
	r.api.Call("StartInstanceRefresh", own)
	r.advance(61 * time.Minute)
	r.awaitRefreshes("Failed", "InstancesToUpdate=2",
		"StatusReason=The instance refresh made no progress for an hour. The instance "+ids[0]+" is protected from scale in.")
	r.api.Call("StartInstanceRefresh", own, "Preferences.ScaleInProtectedInstances=Ignore")
	r.awaitRefreshes("Successful,Failed")
	r.awaitStates("InService,InService")
	r.api.Call("StartInstanceRefresh", own, "Preferences.ScaleInProtectedInstances=Refresh", "Preferences.MinHealthyPercentage=0")
	r.awaitStates("Terminating,Terminating,Pending,Pending")
}

func TestRefreshRefusals(t *testing.T) {
	r := start(t)
	r.createOwn(byTemplate)
	for _, c := range []struct{ code, words, param string }{
		{"ValidationError", "from 0 to 100", "Preferences.MinHealthyPercentage=101"},
		{"ValidationError", "needs a MinHealthyPercentage", "Preferences.MaxHealthyPercentage=150"},
		{"ValidationError", "negative", "Preferences.InstanceWarmup=-1"},
		{"NotImplemented", "AutoRollback", "Preferences.AutoRollback=true"},
		{"NotImplemented", "CheckpointPercentages", "Preferences.CheckpointPercentages.member.1=50"},
		{"NotImplemented", "ReplaceRootVolume", "Strategy=ReplaceRootVolume"},
	} {
		r.api.Refused(c.code, c.words, "StartInstanceRefresh", own, c.param)
	}
	r.awaitRefreshes("")
}
