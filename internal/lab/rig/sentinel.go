package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const masterName = "bridge"

// Sentinel is a Redis primary, its replica and three sentinels. Start it in Options.Prepare, and add
// its Config to the rig's. It can fail over once.
type Sentinel struct {
	Primary, Replica *RedisNode

	sentinels []*RedisNode
}

// StartSentinel returns once a failover could succeed.
func (r *Rig) StartSentinel(setup RedisSetup) (s *Sentinel, err error) {
	s = new(Sentinel)
	if s.Primary, err = r.StartRedisNode(setup); err != nil {
		return nil, err
	}
	if s.Replica, err = r.StartRedisNode(setup, "--replicaof", "127.0.0.1", port(s.Primary.Announced)); err != nil {
		return nil, err
	}
	// A sentinel that finds no replica at first looks again only after ten seconds.
	if err := s.Primary.await("INFO replication", "state=online"); err != nil {
		return nil, err
	}
	for range 3 {
		n, err := r.startNode(setup, func(program string, tlsArgs []string) (*Redis, error) {
			return r.runSentinel(program, s.Primary, append(tlsArgs, setup.SentinelArgs...))
		})
		if err != nil {
			return nil, err
		}
		s.sentinels = append(s.sentinels, n)
	}
	for _, n := range s.sentinels {
		if err := n.await("INFO sentinel", "status=ok", "slaves=1", "sentinels=3"); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (r *Rig) runSentinel(program string, primary *RedisNode, args []string) (*Redis, error) {
	address, err := r.Address()
	if err != nil {
		return nil, err
	}
	// A sentinel needs a file to keep its state in, named first on its command line.
	path := filepath.Join(r.Dir, "sentinel-"+port(address)+".conf")
	config := fmt.Sprintf(`bind 127.0.0.1
port %[1]s
sentinel monitor %[2]s 127.0.0.1 %[3]s 2
sentinel down-after-milliseconds %[2]s 1000
sentinel failover-timeout %[2]s 3000
`, port(address), masterName, port(primary.Announced))
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, err
	}
	if program, err = Tool(program, "make "+strings.TrimSuffix(program, "-server")); err != nil {
		return nil, err
	}
	s := &Redis{Address: address, rig: r, program: program, args: append([]string{path, "--sentinel"}, args...)}
	return s, s.Restart()
}

// Config returns the redis line of a bridge's configuration, with settings, each "key: value", added.
func (s *Sentinel) Config(settings ...string) string {
	return redisLine(s.sentinels, append([]string{"mode: sentinel", "masterName: " + masterName}, settings...)...)
}

// Nodes returns every server, the primary first.
func (s *Sentinel) Nodes() []*RedisNode {
	return append([]*RedisNode{s.Primary, s.Replica}, s.sentinels...)
}

// Failover kills the primary, and returns once the sentinels have promoted the replica.
func (s *Sentinel) Failover() error {
	s.Primary.Kill()
	return s.awaitPromotion(nil)
}

// Freeze is Failover for a machine that vanishes: the primary, and a sentinel that a client listens
// to, stop answering but close no connection.
func (s *Sentinel) Freeze() error {
	for _, n := range s.sentinels {
		listeners, err := n.do("CLIENT LIST TYPE pubsub")
		if err != nil {
			return err
		}
		if listeners != "" {
			n.Signal(syscall.SIGSTOP)
			s.Primary.Signal(syscall.SIGSTOP)
			return s.awaitPromotion(n)
		}
	}
	return fmt.Errorf("no client listens to any of %d sentinels", len(s.sentinels))
}

func (s *Sentinel) awaitPromotion(frozen *RedisNode) error {
	for _, n := range s.sentinels {
		if n == frozen {
			continue
		}
		if err := n.await("INFO sentinel", "address="+s.Replica.Announced); err != nil {
			return err
		}
	}
	return nil
}
