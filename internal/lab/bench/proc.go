package bench

import (
	"github.com/prometheus/procfs"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const megabyte = 1e6

// cpuSeconds is the user and system time of all of a process's threads.
func cpuSeconds(p *rig.Process) (float64, error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return stat.CPUTime(), err
}

// resident returns a process's resident memory, and the most that it has had, in megabytes.
func resident(p *rig.Process) (now, peak float64, err error) {
	proc, err := procfs.NewProc(p.PID())
	if err != nil {
		return 0, 0, err
	}
	status, err := proc.NewStatus()
	return float64(status.VmRSS) / megabyte, float64(status.VmHWM) / megabyte, err
}
