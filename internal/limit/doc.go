// Package limit keeps the servers within their memory, descriptors and CPU, whatever is sent to them.
//
// A [Pool] bounds connections and unfinished headers, and a [Budget] the requests being served.
// [HTTPServer] and [GRPCServer] apply both to their protocols. Where something must give way, it is
// whatever has stalled, idled or can no longer be answered in time, so that good requests get through.
package limit

// Name is a limit, as the metrics call it.
type Name string

// The limits.
const (
	Connections Name = "connections"
	HeaderBytes Name = "header_bytes"
	Requests    Name = "requests"
	Uploads     Name = "uploads"
	LateChecks  Name = "late_checks"
)

// Names lists the limits.
func Names() []Name { return []Name{Connections, HeaderBytes, Requests, Uploads, LateChecks} }
