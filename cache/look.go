package cache

import "context"

// sighting is what the store holds for a key.
type sighting struct {
	answered     bool
	value        []byte
	leased, past bool
}

// look asks Redis all that a Fetch needs to know, in one call.
func (c *Cache) look(ctx context.Context, key Key) sighting {
	if c.redis == nil {
		return sighting{answered: true, past: c.pasts.get(key.name) != nil}
	}
	const script = `
local function has(key) return redis.call('GET', key) and 'yes' or '' end
return {redis.call('GET', KEYS[1]) or '', has(KEYS[2]), has(KEYS[3])}`
	keys := []string{redisKey(tokenSpace, key.name), redisKey("lease", key.name), redisKey(pastSpace, key.name)}
	var reply []string
	err := c.redis.breaker.do(ctx, func(ctx context.Context) (err error) {
		reply, err = c.redis.client.Eval(ctx, script, keys).StringSlice()
		return err
	})
	if err != nil || len(reply) != len(keys) {
		return sighting{}
	}
	return sighting{answered: true, value: []byte(reply[0]), leased: reply[1] != "", past: reply[2] != ""}
}
