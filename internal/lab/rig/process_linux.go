package rig

import "syscall"

// childAttributes keeps a terminal's Ctrl-C for the rig to handle, and has a child die with it.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
