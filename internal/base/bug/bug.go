// Package bug turns a panic into an error, so that it fails one request and not the process, and is
// blamed on the bridge and not on a provider or on Redis.
package bug

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
)

// Err is in the chain of every error that this package makes.
var Err = errors.New("panic")

// Catch stops a panic and stores it in *err. It must be deferred.
func Catch(err *error) {
	if value := recover(); value != nil {
		*err = Recovered(value)
	}
}

// Recovered describes what recover has returned, with the stack. It quotes only the runtime's own
// messages, since any other value could hold a token.
func Recovered(value any) error {
	if cause, ok := value.(runtime.Error); ok {
		return fmt.Errorf("%w: %w\n%s", Err, cause, debug.Stack())
	}
	return fmt.Errorf("%w with a value of type %T\n%s", Err, value, debug.Stack())
}
