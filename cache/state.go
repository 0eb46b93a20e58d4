package cache

import "context"

// storeState is what the store holds for a key.
type storeState struct {
	answered        bool
	value           []byte
	leased, history bool
}

// readState asks Redis all that a Fetch needs to know, in one call.
func (c *Cache) readState(ctx context.Context, key Key) storeState {
	if c.redis == nil {
		return storeState{answered: true, history: c.hasHistory(key.name)}
	}
	const script = readValue + `
local function has(key) return redis.call('GET', key) and 'yes' or '' end
return {value, has(KEYS[2]), has(KEYS[4])}`
	keys := append(tokenSlot(key).redisKeys(), redisKey(historySpace, key.name))
	var reply []string
	err := c.redis.breaker.do(ctx, func(ctx context.Context) (err error) {
		reply, err = c.redis.client.Eval(ctx, script, keys).StringSlice()
		return err
	})
	if err != nil || len(reply) != 3 {
		return storeState{}
	}
	return storeState{answered: true, value: []byte(reply[0]), leased: reply[1] != "", history: reply[2] != ""}
}
