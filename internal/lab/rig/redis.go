package rig

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Redis is a server that keeps nothing on disk.
type Redis struct {
	*Process
	Address string

	rig     *Rig
	program string
	args    []string
}

// StartRedis runs program, such as redis-server, with args added to its command line.
func (r *Rig) StartRedis(program string, args ...string) (*Redis, error) {
	path, err := Tool(program, "make "+strings.TrimSuffix(program, "-server"))
	if err != nil {
		return nil, err
	}
	address, err := r.Address()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(r.Dir, "redis-")
	if err != nil {
		return nil, err
	}
	args = append([]string{"--bind", "127.0.0.1", "--port", port(address), "--save", "", "--dir", dir}, args...)
	s := &Redis{Address: address, rig: r, program: path, args: args}
	return s, s.Restart()
}

// Restart starts the server again, empty, after it was killed.
func (s *Redis) Restart() (err error) {
	if s.Process, err = s.rig.Run(nil, s.program, s.args...); err != nil {
		return err
	}
	return s.WaitFor(func() error {
		if !accepts(s.Address) {
			return fmt.Errorf("nothing listens on %s", s.Address)
		}
		return nil
	})
}

// Dump returns every key and string value, as someone who stole the data would see them.
func (s *Redis) Dump() (map[string]string, error) {
	client := redis.NewClient(&redis.Options{Addr: s.Address})
	defer client.Close()
	const script = `
local all = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
  all[#all+1] = key
  all[#all+1] = redis.call('TYPE', key).ok == 'string' and redis.call('GET', key) or redis.call('DUMP', key)
end
return all`
	all, err := client.Eval(context.Background(), script, nil).StringSlice()
	dump := map[string]string{}
	for i := 0; i < len(all); i += 2 {
		dump[all[i]] = all[i+1]
	}
	return dump, err
}
