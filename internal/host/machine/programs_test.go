package machine_test

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/host/machine/machinetest"
	"github.com/slipway-k8s/slipway/internal/testenv/check"
)

func TestApplyRestartsOnlyWhatChanged(t *testing.T) {
	r := newRig(t)
	spec := func(watched, argument string) fleet.Spec {
		watcher := machinetest.Server("watcher", 81)
		watcher.Watches = []string{"/etc/watched"}
		changing := machinetest.Server("changing", 82)
		changing.Env = []string{"SETTING=" + argument}
		s := serving(fleet.File{Path: "/etc/watched", Mode: 0o600, Content: []byte(watched)})
		s.Programs = append(s.Programs, watcher, changing)
		return s
	}
	runs := func() [3]string {
		return [3]string{r.ask("run", ""), r.askPort(81, "run", ""), r.askPort(82, "run", "")}
	}
	restarted := func(next fleet.Spec) (changed [3]bool) {
		before := runs()
		must(t, r.Apply(t.Context(), r.id, next))
		for i, run := range runs() {
			changed[i] = run != before[i]
		}
		return changed
	}
	r.boot(spec("a", "a"))

	want(t, "same spec", restarted(spec("a", "a")), [3]bool{})
	want(t, "new file", restarted(spec("b", "a")), [3]bool{1: true})
	want(t, "new environment", restarted(spec("b", "b")), [3]bool{2: true})
	want(t, "content", r.ask("read", "/etc/watched"), "b")
	want(t, "status", r.program("watcher"), fleet.ProgramStatus{Name: "watcher", Running: true})

	must(t, r.Apply(t.Context(), r.id, serving()))
	want(t, "stops", r.ask("read", machinetest.StopLog), "watcher\nchanging\nchanging\nwatcher\n")
	_, err := r.try(80, "read", "/etc/watched")
	check.ErrorSays(t, err, "no such file")
}

func TestSpecThatCannotBeWrittenLeavesProgramsRunning(t *testing.T) {
	r := newRig(t)
	r.boot(serving())
	run := r.ask("run", "")
	err := r.Apply(t.Context(), r.id, serving(fleet.File{Path: "/etc/passwd/below", Mode: 0o644}))
	check.ErrorSays(t, err, "writing /etc/passwd/below")
	must(t, r.Apply(t.Context(), r.id, serving()))
	want(t, "run", r.ask("run", ""), run)
}

func TestProgramsWaitForPathAndURL(t *testing.T) {
	r := newRig(t)
	byPath, byURL := machinetest.Server("by-path", 81), machinetest.Server("by-url", 82)
	byPath.WaitForPath = "/run/first"
	byURL.WaitForURL = "http://127.0.0.1/read?of=/run/second"
	spec := serving()
	spec.Programs = append(spec.Programs, byPath, byURL)
	r.boot(spec)

	r.ask("run", "")
	want(t, "by-path runs early", r.program("by-path").Running, false)
	r.ask("write", "/run/first")
	r.askPort(81, "run", "")
	want(t, "by-url runs early", r.program("by-url").Running, false)
	r.ask("write", "/run/second")
	r.askPort(82, "run", "")

	must(t, r.Stop(t.Context(), r.id))
	want(t, "order of stops", read(t, r.path(machinetest.StopLog)), "by-url\nby-path\nweb\n")
}

func TestFailingProgramIsRestartedAndExplained(t *testing.T) {
	r := newRig(t)
	r.boot(fleet.Spec{Hostname: "a", Programs: []fleet.Program{
		machinetest.Failure("broken", "the key is missing"),
		{Name: "absent", Args: []string{"/bin/absent"}},
	}})
	eventually(t, "both have failed twice", func() bool { return r.program("broken").Exits >= 2 && r.program("absent").Exits >= 2 })
	must(t, r.Kill(t.Context(), r.id))

	broken := r.program("broken")
	want(t, "status", broken, fleet.ProgramStatus{Name: "broken", Exits: broken.Exits, LastExit: "exit status 1", LastLine: "the key is missing"})
	want(t, "reason", r.program("absent").LastLine, "starting /bin/absent: no such file or directory")
	log, err := r.Log(r.id, "broken", 27)
	must(t, err)
	want(t, "log", string(log), "missing\nthe key is missing\n")
}

func TestOrphansAreReaped(t *testing.T) {
	r := newRig(t)
	r.boot(serving())
	pid := r.ask("orphan", "")
	eventually(t, "the orphan is gone", func() bool { return !strings.Contains("\n"+r.ask("list", "/proc"), "\n"+pid+"\n") })
}

func TestBadSpecsAreRefusedBeforeAnythingIsMade(t *testing.T) {
	r := newRig(t)
	programs := func(p ...fleet.Program) fleet.Spec { return fleet.Spec{Hostname: "a", Programs: p} }
	for message, spec := range map[string]fleet.Spec{
		"host name":             {},
		"not absolute":          serving(fleet.File{Path: "etc/a"}),
		"two files":             serving(fleet.File{Path: "/a"}, fleet.File{Path: "/a"}),
		"two programs":          programs(machinetest.Server("a", 1), machinetest.Server("a", 2)),
		"that of a log file":    programs(machinetest.Server("../a", 1)),
		"its first argument is": programs(fleet.Program{Name: "a"}),
		"not an HTTP URL":       programs(fleet.Program{Name: "a", Args: []string{"/a"}, WaitForURL: "localhost"}),
	} {
		_, err := r.tryBoot(spec)
		check.ErrorSays(t, err, message)
	}
	ids, err := r.List()
	must(t, err)
	want(t, "machines made", len(ids), 0)
	check.ErrorSays(t, r.Destroy(t.Context(), ".."), "not a machine id")
}
