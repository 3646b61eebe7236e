package server

import (
	"github.com/slipway-k8s/slipway/internal/host/agent"
	"github.com/slipway-k8s/slipway/internal/host/disk"
	"github.com/slipway-k8s/slipway/internal/host/machine"
	"github.com/slipway-k8s/slipway/internal/server/datadir"
)

func (s *server) wireDisks() {
	keeper := disk.Keeper{
		DB: s.db, Log: s.Log, Host: s.installation.hostName, Dir: s.dir.File(datadir.Volumes),
		Machines: machine.NewDriver(s.dir.Path, s.installation.id),
	}
	keeper.ReadOn = agent.Offer(s.agent, "read-disk", keeper.Read).On
	s.loops = append(s.loops, keeper.Run)
}
