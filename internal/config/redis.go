package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Redis says how to reach the shared store.
type Redis struct {
	// Addresses are the one server, the sentinels, or some nodes of the cluster.
	Addresses []string
	Timeout   time.Duration

	network                    string
	cluster                    bool
	masterName                 string
	db                         int
	username, sentinelUsername string
	password, sentinelPassword exchange.Secret
	tls                        *TLSFiles
	serverName                 string
}

// String names the store without its credentials.
func (r *Redis) String() string { return "redis " + strings.Join(r.Addresses, ",") }

func (b builder) redis(s *spec.Redis) *Redis {
	if s == nil {
		return nil
	}
	r := &Redis{network: "tcp"}
	if s.URL != nil {
		b.applyRedisURL(r, s.URL.Secret)
	} else if len(s.Addresses) == 0 {
		b.fail("redis", `set url, as in redis: {url: "redis://redis:6379/0"}`)
	}
	for _, address := range s.Addresses {
		if r.Addresses = append(r.Addresses, address); !spec.IsHostPort(address) {
			b.fail("redis.addresses", "each must be a host and port, such as redis-0:6379")
		}
	}

	r.username = cmp.Or(s.Username, r.username)
	r.password = cmp.Or(b.secret(s.Password), r.password)
	r.sentinelUsername, r.sentinelPassword = s.SentinelUsername, b.secret(s.SentinelPassword)
	r.Timeout = time.Duration(s.Timeout)
	if s.TLS != nil {
		r.tls, r.serverName = b.tlsFiles("redis.tls", s.TLS.CertFile, s.TLS.KeyFile, s.TLS.CAFile), s.TLS.ServerName
	}
	b.applyRedisMode(r, s)
	return r
}

func (b builder) applyRedisURL(r *Redis, secret spec.Secret) {
	url := b.secretValue(secret)
	if url == "" || b.doc.Failed(secret.Key) {
		return
	}
	// The library's error would quote the URL, password and all.
	parsed, err := redis.ParseURL(url)
	if err != nil || strings.Contains(url, "?") {
		b.fail(secret.Key, "use redis://[USER:PASSWORD@]HOST:PORT[/DB] with the password percent-encoded and no query, or rediss:// for TLS")
		return
	}
	r.network, r.Addresses, r.db = parsed.Network, []string{parsed.Addr}, parsed.DB
	r.username, r.password = parsed.Username, exchange.Secret{Value: parsed.Password}
	if parsed.TLSConfig != nil {
		r.tls = &TLSFiles{}
	}
}

func (b builder) applyRedisMode(r *Redis, s *spec.Redis) {
	mode := cmp.Or(s.Mode, "single")
	if s.Mode == "" && s.MasterName != "" {
		mode = "sentinel"
	}
	r.masterName, r.cluster = s.MasterName, mode == "cluster"
	switch {
	case (mode == "sentinel") != (r.masterName != ""):
		b.fail("redis.masterName", "mode: sentinel needs it, and no other mode takes it")
	case mode == "single" && len(r.Addresses) > 1:
		b.fail("redis.mode", "several addresses need mode: sentinel or mode: cluster")
	case r.cluster && r.db != 0:
		b.fail("redis.mode", "a cluster has only database 0; change url")
	}
}
