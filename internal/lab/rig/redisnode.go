package rig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// RedisSetup says how to run each server of a topology. The zero value is plain redis-server.
type RedisSetup struct {
	// Program may be valkey-server.
	Program string
	// Args are added to the command line of each server that holds data, and SentinelArgs to that of each sentinel.
	Args, SentinelArgs []string
	// With these PEM files the servers speak TLS, to clients and to each other, and demand a certificate.
	CertFile, KeyFile, CAFile string
}

// RedisNode is one server of a topology. The rig always reaches it without TLS or a password.
type RedisNode struct {
	*Redis
	// Announced is the address for everyone else.
	Announced string
	Client    *redis.Client
}

// StartRedisNode runs one server that holds data, with args added to those of setup.
func (r *Rig) StartRedisNode(setup RedisSetup, args ...string) (*RedisNode, error) {
	return r.startNode(setup, func(program string, tlsArgs []string) (*Redis, error) {
		return r.StartRedis(program, slices.Concat(tlsArgs, []string{"--repl-diskless-sync-delay", "0"}, setup.Args, args)...)
	})
}

func (r *Rig) startNode(setup RedisSetup, start func(program string, tlsArgs []string) (*Redis, error)) (n *RedisNode, err error) {
	n = new(RedisNode)
	var tlsArgs []string
	if setup.CertFile != "" {
		if n.Announced, err = r.Address(); err != nil {
			return nil, err
		}
		tlsArgs = []string{
			"--tls-port", port(n.Announced), "--tls-replication", "yes", "--tls-cluster", "yes",
			"--tls-cert-file", setup.CertFile, "--tls-key-file", setup.KeyFile, "--tls-ca-cert-file", setup.CAFile,
		}
	}
	if n.Redis, err = start(cmp.Or(setup.Program, "redis-server"), tlsArgs); err != nil {
		return nil, err
	}
	n.Announced = cmp.Or(n.Announced, n.Address)
	n.Client = redis.NewClient(&redis.Options{Addr: n.Address, Protocol: 2})
	r.OnClose(func() { n.Client.Close() })
	return n, nil
}

// await returns once the reply to command, as text, holds every one of want.
func (n *RedisNode) await(command string, want ...string) error {
	return n.WaitFor(func() error {
		reply, err := n.do(command)
		for _, text := range want {
			if err == nil && !strings.Contains(reply, text) {
				return fmt.Errorf("%s lacks %q: %s", command, text, reply)
			}
		}
		return err
	})
}

func (n *RedisNode) do(command string) (string, error) {
	var args []any
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	reply, err := n.Client.Do(context.Background(), args...).Result()
	return fmt.Sprint(reply), err
}

// redisLine returns the redis line of a bridge's configuration.
func redisLine(nodes []*RedisNode, settings ...string) string {
	var addresses []string
	for _, n := range nodes {
		addresses = append(addresses, `"`+n.Announced+`"`)
	}
	return fmt.Sprintf("\nredis: {addresses: [%s], %s}\n", strings.Join(addresses, ", "), strings.Join(settings, ", "))
}

// Config returns the redis line for this server alone, with settings, each "key: value", added.
func (n *RedisNode) Config(settings ...string) string {
	return redisLine([]*RedisNode{n}, append([]string{"mode: single"}, settings...)...)
}

// Nodes returns the server itself, as a topology of one.
func (n *RedisNode) Nodes() []*RedisNode { return []*RedisNode{n} }
