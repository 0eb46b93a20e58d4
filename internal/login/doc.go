// Package login gives browsers sessions, through the OpenID Connect code flow.
//
// A session's cookie holds the only key to its tokens, which are sealed in the cache as a record. Like
// an exchange, a refresh runs on one replica at a time, and a request that cannot wait for it takes the
// slow path. Unlike an exchange it is never repeated, because a provider may destroy a session whose
// refresh token it sees twice.
package login
