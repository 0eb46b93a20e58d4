// Package cache is a sealed, single-flight store for tokens: memory first, then Redis.
//
// It holds two kinds of thing. An [Entry] can be made again, so when Redis fails each replica
// carries on alone. A [Record] cannot, so when Redis fails its operations do too.
//
// Each has its own methods, which differ in how far they reach:
//
//	          memory only   Redis too                  Redis, and makes it on a miss
//	Entry     Lookup        Peek, Stale                Load, Fetch, Refresh, KeepWarm
//	Record    Recall        Read, Swap, Take, Update
//
// Slow work runs as a [Flight]: detached from the request that started it, once per key in the
// process, and under a lease across replicas. Every value is sealed under a key derived from the
// credential that names it, so neither a dump of Redis nor the bridge's own keys will open one.
package cache
