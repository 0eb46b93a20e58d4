// Package config turns the configuration file into the options of the other packages, in three steps:
//
//  1. YAML to plain structs. Package [spec] describes each key once, and knows which forms it takes.
//  2. Structs to checked options, from build.go. Secrets and files are read, and the real constructors
//     run. None of them touches the network, so `validate` cannot drift from `serve`.
//  3. Sources, in sources.go. [Load] feeds the file through the other two steps, and notes every file
//     that they read, so that a change to any can be seen. Packages teams and kube feed the teams'
//     files and objects to [Team.Load].
//
// Every problem is reported at once, with its line, key and remedy.
//
// To add a key, add a field in spec and the line here that uses it, and run `make schema`.
package config

import (
	"log/slog"
	"time"

	"github.com/authzbridge/authzbridge/authz"
	"github.com/authzbridge/authzbridge/exchange"
	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// Config is a file that has been checked and compiled.
type Config struct {
	Startup
	Routing
	// Authz holds the keys, and the file's own routes.
	Authz     authz.Config
	Providers map[string]*exchange.Client
	// Optional says, by name, which providers readiness does not wait for.
	Optional map[string]bool
	// GeneratedKey reports that the file has no keys, so that one was made for this process.
	GeneratedKey bool
	// Warnings are the settings that are valid, but probably not what was meant.
	Warnings []spec.Problem

	providerOptions map[string]exchange.Options
	unlisted        clients
}

// Startup is the part of the configuration that a reload cannot change.
type Startup struct {
	Listen    Listen
	Redis     *Redis
	CacheSize uint64
	Log       Log
	Readiness Readiness
	Shutdown  Shutdown
}

// Log says what is logged, and how.
type Log struct {
	Level       slog.Level
	Text, Audit bool
}

// Readiness tunes the gates.
type Readiness struct {
	Deadline time.Duration
	// ServeOnDeadline waives the providers at the deadline, as Redis always is.
	ServeOnDeadline bool
}

// Shutdown is how long a replica serves on after SIGTERM, and how long it may then take to drain.
type Shutdown struct{ Delay, Timeout time.Duration }
