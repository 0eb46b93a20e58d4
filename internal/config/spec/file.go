// Package spec describes the configuration file as plain structs. [Decode] fills them from YAML,
// and [Schema] describes them to editors and to the chart. Neither reads another file or the
// environment.
//
// Each key is one field, whose type says which forms it takes: string, bool, int, a list, a map, a
// struct, or one of the value types of this package. Its tags say the rest:
//
//	key      its name in the file
//	doc      what it means, for the schema
//	default  what is read if it is absent or blank. A default that another package owns is left to it
//	enum     the words that it can be, in any case
//	max      the most items that a list can have
//	blank    what it means to write the key with no value, if not the same as leaving it out: "on" turns
//	         something on, "refuse" is for a restriction, and "warn" for a default that may be wider than was meant
//
// A pointer is nil if its key is absent, or blank without "on".
package spec

// File is the whole configuration file.
type File struct {
	Listen       Listen              `key:"listen" doc:"The addresses to serve."`
	Redis        *Redis              `key:"redis" blank:"warn" doc:"The store that replicas share."`
	Keys         []Secret            `key:"keys" doc:"Secrets from authzbridge keygen. The first seals, and all open. Replicas need the same ones."`
	PublicScheme string              `key:"publicScheme" enum:"https,http" default:"https" doc:"How clients reach the gateway, for cookies and absolute URLs."`
	Check        Check               `key:"check" doc:"How the gateway's Check is answered in time."`
	Cache        Cache               `key:"cache" doc:"The limits on cached tokens."`
	Readiness    Readiness           `key:"readiness" doc:"How long a replica waits for what it needs."`
	Shutdown     Shutdown            `key:"shutdown" doc:"What a replica does after SIGTERM."`
	Log          Log                 `key:"log" doc:"What is logged, and how."`
	Providers    map[string]Provider `key:"providers" doc:"The identity providers, by name."`
	Routes       []Route             `key:"routes" max:"100000" doc:"Which requests are allowed, and the token that each gets. Their order does not matter."`
	Teams        map[string]Team     `key:"teams" doc:"The teams that keep routes of their own, by name, and what each may use."`
	RoutesFrom   RoutesFrom          `key:"routesFrom" doc:"Where the teams' routes come from."`
}

// Check is the check section.
type Check struct {
	Budget     PositiveDuration `key:"budget" doc:"The gateway's timeout for a Check. The default is 200ms."`
	MaxWaiting int              `key:"maxWaiting" doc:"Checks that may wait at once, for each replica. The default is 128."`
	Redirect   string           `key:"redirect" enum:"auto,307" default:"auto" doc:"307 uses that status for GET too, for APIs that stream a GET's body."`
	Wait       *Duration        `key:"wait" doc:"The longest that a miss waits before its redirect. 0s redirects every miss. The default is the budget less 80ms."`

	GiveUpAfter    PositiveDuration `key:"giveUpAfter" doc:"The longest that a cold request is kept waiting, all redirects included. The default is 30s."`
	MaxHeld        int              `key:"maxHeld" doc:"Requests that may wait in hold mode and on the slow path, for each replica. The default is 768, divided among the replicas that share Redis."`
	TrustedProxies CountOrZero      `key:"trustedProxies" doc:"How many proxies in front of the gateway add to X-Forwarded-For. The default is 0."`
	Metadata       bool             `key:"metadata" doc:"Gives Envoy the caller, route and outcome of each Check as dynamic metadata. log.audit does so too."`
}

// Cache is the cache section.
type Cache struct {
	MaxTTL  PositiveDuration `key:"maxTTL" blank:"warn" doc:"The longest that a token is cached, and so the bound on revocation. The default is 15m."`
	MaxSize Size             `key:"maxSize" doc:"Memory for tokens. Sessions may take as much again. The default is 64MiB."`

	StaleIfError bool `key:"staleIfError" doc:"While a provider is unavailable, serves its tokens past maxTTL for as long as they are valid."`
}

// Readiness is the readiness section.
type Readiness struct {
	Deadline   PositiveDuration `key:"deadline" default:"60s" doc:"When a waiting gate reads stalled, and Redis is waived."`
	OnDeadline string           `key:"onDeadline" enum:"wait,serve" default:"wait" doc:"serve waives the providers too."`
}

// Shutdown is the shutdown section.
type Shutdown struct {
	Delay   Duration         `key:"delay" default:"5s" doc:"How long a replica serves on, while the gateway withdraws it."`
	Timeout PositiveDuration `key:"timeout" default:"20s" doc:"How long it may then take to drain."`
}

// Log is the log section.
type Log struct {
	Level  string `key:"level" enum:"info,debug,warn,error" default:"info" doc:"debug adds a line for each allowed request."`
	Format string `key:"format" enum:"json,text" default:"json" doc:"How each line is written."`
	Audit  bool   `key:"audit" blank:"refuse" doc:"Writes one line for each decision, with who the caller is, whatever the level."`
}
