package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// startTimeout is generous, as it only bounds a failure.
const startTimeout = 30 * time.Second

// Process is a program that the rig started, and kills when it closes.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	err     error
}

// Run starts a program in the rig's directory, with env added to its environment.
func (r *Rig) Run(env []string, program string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(r.Dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()

	p := &Process{cmd: exec.Command(program, args...), logPath: log.Name(), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = r.Dir, log, log
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.SysProcAttr = childAttributes()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	r.OnClose(p.Kill)
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends sig, unless the process has already exited.
func (p *Process) Signal(sig syscall.Signal) { _ = p.cmd.Process.Signal(sig) }

// Kill sends SIGKILL and waits for the exit.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Wait returns how the process exited.
func (p *Process) Wait() error {
	select {
	case <-p.exited:
		return p.err
	case <-time.After(startTimeout):
		return fmt.Errorf("%s is still running after %s", filepath.Base(p.cmd.Path), startTimeout)
	}
}

// Output returns all that the process has printed.
func (p *Process) Output() string {
	output, _ := os.ReadFile(p.logPath) // gone once the rig has closed
	return string(output)
}

// WaitFor polls until check passes. It fails at once, with the process's output, if that exits.
func (p *Process) WaitFor(check func() error) error { return p.WaitUpTo(startTimeout, check) }

// WaitUpTo is WaitFor for a program that is slow to start.
func (p *Process) WaitUpTo(limit time.Duration, check func() error) error {
	for deadline := time.Now().Add(limit); ; {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.Output())
		case <-time.After(5 * time.Millisecond):
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%s: after %s: %w\n%s", filepath.Base(p.cmd.Path), limit, err, p.Output())
		}
	}
}
