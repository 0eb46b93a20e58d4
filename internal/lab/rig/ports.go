package rig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Ports come from below the kernel's own range, so that no outgoing connection takes one between its
// choice and its use, or while its server restarts.
const firstPort, portCount = 12000, 18000

// Address reserves a free loopback address until the rig closes.
func (r *Rig) Address() (string, error) {
	address, release, err := Reserve()
	if err == nil {
		r.OnClose(release)
	}
	return address, err
}

// Reserve is Address without a rig. A lock on a file keeps other processes' rigs off the port.
func Reserve() (address string, release func(), err error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("authzbridge-ports-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	for range 200 {
		port := fmt.Sprint(firstPort + rand.IntN(portCount))
		lock, err := os.Create(filepath.Join(dir, port))
		if err != nil {
			return "", nil, err
		}
		address := "127.0.0.1:" + port
		if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && !accepts(address) {
			return address, func() { os.Remove(lock.Name()); lock.Close() }, nil
		}
		lock.Close()
	}
	return "", nil, errors.New("no free port on loopback")
}

// accepts tests the port by dialling, and not by listening: a child that is being forked could inherit
// the listener and keep the port.
func accepts(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}
