package server

import (
	"github.com/slipway-k8s/slipway/internal/service/cloudcontrol"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation"
	"github.com/slipway-k8s/slipway/internal/service/cloudformation/catalog"
)

// wireCloudFormation comes last, since resource types call the other services' operations.
func (s *server) wireCloudFormation() {
	types := catalog.New(s.apis)
	stacks := cloudformation.New(cloudformation.Config{DB: s.db, Log: s.Log, Calls: s.calls, Sessions: s.sts, Types: types, Objects: s.templates})
	control := cloudcontrol.New(cloudcontrol.Config{DB: s.db, Log: s.Log, Calls: s.calls, Sessions: s.sts, Types: types})
	s.apis = append(s.apis, stacks.API(), control.API())
	s.loops = append(s.loops, stacks.Run, control.Run)
}
