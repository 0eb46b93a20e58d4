//go:build !linux

package rig

import "syscall"

// childAttributes leaves a child in the rig's process group, so that Ctrl-C at least reaches it.
func childAttributes() *syscall.SysProcAttr { return nil }
