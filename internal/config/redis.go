package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/exchange"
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

func decodeRedis(n node) *Redis {
	if !n.isSet() {
		return nil
	}
	r := &Redis{network: "tcp"}
	n.object(func(o *object) {
		url := o.get("url")
		r.decodeURL(url)
		addresses := o.get("addresses")
		for _, address := range addresses.words() {
			if r.Addresses = append(r.Addresses, address); !isHostPort(address) {
				addresses.fail("each must be a host and port, such as redis-0:6379")
			}
		}
		if !url.isSet() && len(r.Addresses) == 0 {
			n.fail(`set url, as in redis: {url: "redis://redis:6379/0"}`)
		}

		r.username = cmp.Or(o.get("username").text(), r.username)
		r.password = cmp.Or(o.get("password").secret(), r.password)
		r.sentinelUsername, r.sentinelPassword = o.get("sentinelUsername").text(), o.get("sentinelPassword").secret()
		r.Timeout = o.get("timeout").positiveDuration()
		o.section("tls", func(o *object) { r.tls, r.serverName = decodeTLSFiles(o, "caFile"), o.get("serverName").text() })
		r.decodeMode(o)
	})
	return r
}

func (r *Redis) decodeURL(n node) {
	known := len(n.d.errs)
	url := n.secretValue()
	if url == "" || len(n.d.errs) > known {
		return
	}
	// The library's error would quote the URL, password and all.
	parsed, err := redis.ParseURL(url)
	if err != nil || strings.Contains(url, "?") {
		n.fail("use redis://[USER:PASSWORD@]HOST:PORT[/DB] with the password percent-encoded and no query, or rediss:// for TLS")
		return
	}
	r.network, r.Addresses, r.db = parsed.Network, []string{parsed.Addr}, parsed.DB
	r.username, r.password = parsed.Username, exchange.Secret{Value: parsed.Password}
	if parsed.TLSConfig != nil {
		r.tls = &TLSFiles{}
	}
}

func (r *Redis) decodeMode(o *object) {
	modeNode, master := o.get("mode"), o.get("masterName")
	mode := modeNode.oneOf("single", "sentinel", "cluster")
	if r.masterName = master.text(); r.masterName != "" && !modeNode.isSet() {
		mode = "sentinel"
	}
	r.cluster = mode == "cluster"
	switch {
	case (mode == "sentinel") != (r.masterName != ""):
		master.fail("mode: sentinel needs it, and no other mode takes it")
	case mode == "single" && len(r.Addresses) > 1:
		modeNode.fail("several addresses need mode: sentinel or mode: cluster")
	case r.cluster && r.db != 0:
		modeNode.fail("a cluster has only database 0; change url")
	}
}
