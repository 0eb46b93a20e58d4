package cache

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// keyPrefix starts every Redis key, so that one ACL pattern covers them all.
const keyPrefix = "authzbridge:v1:"

// In the scripts KEYS[1] is the value, KEYS[2] its lease and KEYS[3] its extra, and "" stands for an absent value.
// They go by EVAL, not EVALSHA: they are short, and a new primary then costs no second round trip.
//
// At maxmemory Redis refuses a SET, unless the script has already made a write, and a DEL counts as
// one. So a DEL comes first wherever a value is to be replaced, and a full Redis refuses only new ones.
const (
	readValue = `
local value = redis.call('GET', KEYS[1]) or ''
if value ~= '' then value = (redis.call('GET', KEYS[3]) or '') .. value end`

	getScript = readValue + `
if ARGV[1] ~= '0' then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return {value, ''}`

	acquireScript = readValue + `
if value ~= '' and value ~= ARGV[2] then return {value, ''} end
local owner = redis.call('GET', KEYS[2]) or ARGV[1]
if owner ~= ARGV[1] then return {value, owner} end
if value ~= '' then redis.call('DEL', KEYS[2]) end
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[3])
return {value, owner}`

	renewScript = `
if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('PEXPIRE', KEYS[2], ARGV[2]) end
return {'', ''}`

	// The user may lack the right to publish, hence pcall.
	releaseScript = `
local owned = redis.call('GET', KEYS[2]) == ARGV[1]
if owned then redis.call('DEL', KEYS[2]) end
if ARGV[2] ~= '' and (owned or not redis.call('GET', KEYS[1])) then
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
  if ARGV[6] ~= '' then redis.call('SET', KEYS[3], ARGV[6], 'PX', ARGV[3]) end
  redis.pcall('PUBLISH', ARGV[4], '` + storedEvent + `' .. ARGV[5])
elseif owned then
  redis.pcall('PUBLISH', ARGV[4], '` + releasedEvent + `' .. ARGV[5])
end
return {'', ''}`

	swapScript = `
local value = redis.call('GET', KEYS[1]) or ''
if value == ARGV[2] then return {'', 'ok'} end
if value ~= ARGV[1] then return {'', ''} end
if value ~= '' then redis.call('DEL', KEYS[1]) end
if ARGV[2] ~= '' then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
return {'', 'ok'}`

	takeScript = `
local value = redis.call('GET', KEYS[1]) or ''
redis.call('DEL', KEYS[1])
return {value, ''}`
)

// redisStore is the store that replicas share.
type redisStore struct {
	client  redis.UniversalClient
	breaker *breaker
	events  *events
	// pollUntil is set, in Unix nanoseconds, on meeting an owner that will not publish its release.
	pollUntil   atomic.Int64
	usedRecords atomic.Bool
}

func newRedisStore(client redis.UniversalClient, timeout time.Duration, log *slog.Logger) *redisStore {
	return &redisStore{client: client, breaker: newBreaker(timeout), events: newEvents(client, log)}
}

func (r *redisStore) get(ctx context.Context, s slot, touch time.Duration) ([]byte, error) {
	value, _, err := r.eval(ctx, getScript, s, millis(touch))
	return value, err
}

func (r *redisStore) acquire(ctx context.Context, s slot, owner string, seen []byte) ([]byte, bool, error) {
	value, holder, err := r.eval(ctx, acquireScript, s, owner, string(seen), millis(leaseTTL))
	if holder != "" && !strings.HasPrefix(holder, publisherMark) {
		r.pollUntil.Store(time.Now().Add(leaseTTL).UnixNano())
	}
	return value, holder == owner, err
}

func (r *redisStore) onRelease(s slot) (<-chan struct{}, func()) {
	return r.events.waiters.add(s.name, false)
}

func (r *redisStore) signalsReleases() bool {
	return r.events.working.Load() && time.Now().UnixNano() > r.pollUntil.Load()
}

func (r *redisStore) renew(ctx context.Context, s slot, owner string) error {
	_, _, err := r.eval(ctx, renewScript, s, owner, millis(leaseTTL))
	return err
}

func (r *redisStore) release(ctx context.Context, s slot, owner string, value []byte, ttl time.Duration) error {
	extra, value := cutExtra(value)
	_, _, err := r.eval(ctx, releaseScript, s, owner, string(value), millis(max(ttl, time.Millisecond)), r.events.channel, string(s.name[:]), string(extra))
	return err
}

func (r *redisStore) swap(ctx context.Context, s slot, old, value []byte, ttl time.Duration) (bool, error) {
	_, status, err := r.eval(ctx, swapScript, s, string(old), string(value), millis(max(ttl, time.Millisecond)))
	return status != "", err
}

func (r *redisStore) take(ctx context.Context, s slot) ([]byte, error) {
	value, _, err := r.eval(ctx, takeScript, s)
	return value, err
}

func (r *redisStore) eval(ctx context.Context, script string, s slot, args ...string) (value []byte, status string, err error) {
	keys := s.redisKeys()
	do := r.breaker.do
	if s.space == recordSpace {
		do = r.breaker.doPatiently
		r.usedRecords.Store(true)
	}

	var reply []string
	err = do(ctx, func(ctx context.Context) (err error) {
		reply, err = r.client.Eval(ctx, script, keys, args).StringSlice()
		return err
	})
	if err != nil || len(reply) != 2 {
		return nil, "", err
	}
	if reply[0] != "" {
		value = []byte(reply[0])
	}
	return value, reply[1], nil
}

// eachPrimary calls do for every server that takes writes, at the same time.
func (r *redisStore) eachPrimary(ctx context.Context, do func(context.Context, redis.Cmdable) error) error {
	if cluster, ok := r.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return do(ctx, node) })
	}
	return do(ctx, r.client)
}

func (s slot) redisKeys() []string {
	return []string{redisKey(s.space, s.name), redisKey("lease", s.name), redisKey(extraSpace(s.space), s.name)}
}

// redisKey has braces, which put all the keys of a name on the same node of a cluster.
func redisKey(space string, n name) string { return keyPrefix + space + ":{" + n.String() + "}" }

func millis(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
