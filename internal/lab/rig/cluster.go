package rig

import (
	"fmt"
	"slices"
	"syscall"
)

const shards, slots = 3, 16384

// RedisCluster is three primaries, each with a replica. Start it in Options.Prepare, and add its
// Config to the rig's. It can fail over once.
type RedisCluster struct{ Primaries, Replicas []*RedisNode }

// StartRedisCluster returns once every slot is served and a failover could succeed.
func (r *Rig) StartRedisCluster(setup RedisSetup) (*RedisCluster, error) {
	var nodes []*RedisNode
	for i := range 2 * shards {
		bus, err := r.Address()
		if err != nil {
			return nil, err
		}
		n, err := r.StartRedisNode(setup, "--cluster-enabled", "yes", "--cluster-port", port(bus), "--cluster-node-timeout", "1500",
			"--repl-ping-replica-period", "1") // a replica counts as online once it has had some data
		if err != nil {
			return nil, err
		}
		if err := join(n, i, port(bus), nodes); err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	c := &RedisCluster{Primaries: nodes[:shards], Replicas: nodes[shards:]}
	return c, c.pair()
}

// join gives the i-th node its slots, if it is a primary, and introduces it to the others.
func join(n *RedisNode, i int, busPort string, others []*RedisNode) error {
	if _, err := n.do(fmt.Sprint("CLUSTER SET-CONFIG-EPOCH ", i+1)); err != nil {
		return err
	}
	if i < shards {
		if _, err := n.do(fmt.Sprintf("CLUSTER ADDSLOTSRANGE %d %d", i*slots/shards, (i+1)*slots/shards-1)); err != nil {
			return err
		}
	}
	for _, other := range others {
		if _, err := other.do("CLUSTER MEET 127.0.0.1 " + port(n.Announced) + " " + busPort); err != nil {
			return err
		}
	}
	return nil
}

// pair gives each primary its replica, and waits until every node knows.
func (c *RedisCluster) pair() error {
	var pairs []string
	for i, replica := range c.Replicas {
		id, err := c.Primaries[i].do("CLUSTER MYID")
		if err != nil {
			return err
		}
		// This fails until the replica has heard of its primary.
		if err := replica.await("CLUSTER REPLICATE "+id, "OK"); err != nil {
			return err
		}
		pairs = append(pairs, "slave "+id)
	}
	for i, n := range c.Nodes() {
		if err := n.await("CLUSTER NODES", pairs...); err != nil {
			return err
		}
		if err := n.await("CLUSTER INFO", "cluster_state:ok"); err != nil {
			return err
		}
		if i >= shards {
			if err := n.await("INFO replication", "master_link_status:up"); err != nil {
				return err
			}
		}
	}
	return nil
}

// Nodes returns every server, primaries first.
func (c *RedisCluster) Nodes() []*RedisNode { return slices.Concat(c.Primaries, c.Replicas) }

// Config returns the redis line of a bridge's configuration, with settings, each "key: value", added.
func (c *RedisCluster) Config(settings ...string) string {
	return redisLine(c.Primaries, append([]string{"mode: cluster"}, settings...)...)
}

// Failover kills the first primary, and returns once its replica has taken over.
func (c *RedisCluster) Failover() error {
	c.Primaries[0].Kill()
	return c.awaitPromotion()
}

// Freeze is Failover for a machine that vanishes: the primary stops answering but closes no connection.
func (c *RedisCluster) Freeze() error {
	c.Primaries[0].Signal(syscall.SIGSTOP)
	return c.awaitPromotion()
}

func (c *RedisCluster) awaitPromotion() error {
	if err := c.Replicas[0].await("INFO replication", "role:master"); err != nil {
		return err
	}
	for _, n := range c.Nodes()[1:] {
		if err := n.await("CLUSTER INFO", "cluster_state:ok", "cluster_slots_ok:16384"); err != nil {
			return err
		}
	}
	return nil
}
