package bench

import (
	"time"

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

// onCPU is how long a process's threads have run, to the nanosecond. It is 0 once the process has gone.
func onCPU(p *rig.Process) (total time.Duration) {
	threads, _ := procfs.AllThreads(p.PID())
	for _, thread := range threads {
		if stat, err := thread.Schedstat(); err == nil {
			total += time.Duration(stat.RunningNanoseconds)
		}
	}
	return total
}
