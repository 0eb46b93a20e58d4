package config

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// NewClient returns a client, which connects when it is first used.
func (r *Redis) NewClient() redis.UniversalClient {
	sentinelPassword, _ := r.sentinelPassword.Read() // Load has just read it
	// go-redis asks sentinels and cluster nodes for the primary without the caller's context, so only
	// these timeouts bound that. The dial's is longer, to leave time for the next sentinel after a silent one.
	readTimeout := max(time.Second, 2*r.Timeout)
	opts := &redis.UniversalOptions{
		Addrs: r.Addresses, MasterName: r.masterName, DB: r.db,
		SentinelUsername: r.sentinelUsername, SentinelPassword: sentinelPassword,
		CredentialsProviderContext: func(context.Context) (string, string, error) {
			password, err := r.password.Read()
			return r.username, password, err
		},
		Dialer: r.dial, ReadTimeout: readTimeout, DialTimeout: 3 * readTimeout,

		// A call holds a connection for a round trip, so this many carry 1,600 calls a second at 80 ms.
		// They are opened on demand. Idle ones go soon, as each that a vanished server leaves costs a call.
		PoolSize: 128, ConnMaxIdleTime: 20 * time.Second,

		// The cache sets each deadline, and does its own retrying.
		ContextTimeoutEnabled: true, MaxRetries: -1, DialerRetries: 1,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	if !r.cluster {
		return redis.NewUniversalClient(opts)
	}

	cluster := opts.Cluster()
	// A dead primary sends no redirection, so its successor is found only by asking. The default is a minute.
	cluster.ClusterStateReloadInterval = time.Second
	if r.tls != nil {
		cluster.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12} // it only picks each node's TLS port; dial does the rest
	}
	return redis.NewClusterClient(cluster)
}

func (r *Redis) dial(ctx context.Context, _, address string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: time.Second, KeepAlive: 15 * time.Second}
	if r.tls == nil {
		return dialer.DialContext(ctx, r.network, address)
	}
	roots, err := r.tls.Pool()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots, ServerName: r.serverName}
	if r.tls.CertFile != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return r.tls.Certificate() }
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, r.network, address)
}
