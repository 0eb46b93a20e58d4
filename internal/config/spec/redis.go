package spec

// Redis is the redis section.
type Redis struct {
	URL              *SecretURL       `key:"url" doc:"redis://[USER:PASSWORD@]HOST:PORT[/DB], or rediss:// for TLS."`
	Addresses        Words            `key:"addresses" doc:"The one server, the sentinels, or some nodes of the cluster."`
	Username         string           `key:"username" doc:"Replaces the user in url."`
	Password         Secret           `key:"password" doc:"Replaces the password in url. Its file is read for each new connection."`
	SentinelUsername string           `key:"sentinelUsername" doc:"The user for the sentinels themselves."`
	SentinelPassword Secret           `key:"sentinelPassword" doc:"The password for the sentinels themselves."`
	Timeout          PositiveDuration `key:"timeout" doc:"The limit on one call. The default is 100ms."`
	TLS              *RedisTLS        `key:"tls" blank:"on" doc:"Turns on TLS."`
	Mode             string           `key:"mode" enum:"single,sentinel,cluster" doc:"The default is sentinel with masterName, and otherwise single."`
	MasterName       string           `key:"masterName" doc:"The name that the sentinels monitor."`
}

// RedisTLS is the tls section of redis.
type RedisTLS struct {
	CertFile   Path   `key:"certFile" doc:"A client certificate, in PEM."`
	CAFile     Path   `key:"caFile" blank:"refuse" doc:"The authorities to trust, in PEM. The default is the system's."`
	KeyFile    Path   `key:"keyFile" doc:"The key of certFile, in PEM."`
	ServerName string `key:"serverName" doc:"The name to expect in the server's certificate."`
}
