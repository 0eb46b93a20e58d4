package cache

import (
	"crypto/tls"
	"errors"
	"io"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/authzbridge/authzbridge/internal/base/fault"
)

// ErrRedisFull reports that Redis has reached maxmemory. It stores nothing new, but what it holds
// can still be read, replaced and deleted.
var ErrRedisFull = fault.With(fault.RedisFull, errors.New("redis: at maxmemory, so logins fail and new tokens are not shared"))

// redisError gives err its reason code. It drops the arguments that Redis quotes in some errors, as a
// password can be among them.
func redisError(err error) error {
	if err == nil {
		return nil
	}
	message, _, _ := strings.Cut(err.Error(), ", with args")
	message = "redis: " + strings.TrimPrefix(message, "redis: ")

	// Redis 6 puts a script's own words before its error.
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case strings.Contains(message, "OOM command not allowed"):
		return ErrRedisFull
	case untrusted:
		return fault.With(fault.CertificateUntrusted, errors.New(message))
	case redis.IsAuthError(err), redis.IsPermissionError(err), strings.Contains(message, "user executing the script can't"):
		return fault.With(fault.RedisRefused, errors.New(message))
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET):
		return fault.With(fault.RedisHelloRefused, errors.New(message+
			"; if it hangs up on every connection, it expects TLS, or is a proxy that does not take the command HELLO"))
	}
	return errors.New(message)
}
