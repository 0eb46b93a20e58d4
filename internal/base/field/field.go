// Package field carries errors about a named setting. Constructors report every bad option under
// its configuration key, and the loader adds the line, so that one set of rules serves both.
package field

import (
	"fmt"
	"strings"
)

// Error says what is wrong with one setting and how to mend it.
type Error struct {
	Path    string
	Message string
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Message
	}
	return e.Path + ": " + e.Message
}

// Errors lists every bad setting found.
type Errors []Error

// Add records a problem with the setting at path.
func (e *Errors) Add(path, format string, args ...any) {
	*e = append(*e, Error{Path: path, Message: fmt.Sprintf(format, args...)})
}

// Nest records the problems in err as belonging under path.
func (e *Errors) Nest(path string, err error) {
	if err == nil {
		return
	}
	inner, ok := err.(Errors) //nolint:errorlint // a wrapped list has a message of its own
	if !ok {
		e.Add(path, "%v", err)
		return
	}
	for _, problem := range inner {
		*e = append(*e, Error{Path: Join(path, problem.Path), Message: problem.Message})
	}
}

// Err returns the list as an error, or nil if it is empty.
func (e Errors) Err() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, problem := range e {
		lines[i] = problem.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns each problem as an *Error, for errors.As.
func (e Errors) Unwrap() []error {
	errs := make([]error, len(e))
	for i := range e {
		errs[i] = &e[i]
	}
	return errs
}

// Under returns err, which may be nil, as a problem with the setting at path.
func Under(path string, err error) error {
	var errs Errors
	errs.Nest(path, err)
	return errs.Err()
}

// Join returns the path of key inside parent. Either may be empty.
func Join(parent, key string) string {
	if parent == "" || key == "" {
		return parent + key
	}
	return parent + "." + key
}

// Index returns the path of item i in the list at path.
func Index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// Line returns the path of line n of the text at path. The first is 1.
func Line(path string, n int) string { return fmt.Sprintf("%s[line %d]", path, n) }
