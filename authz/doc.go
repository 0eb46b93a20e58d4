// Package authz decides whether a request may reach an application, and with which token.
//
// An adapter turns its protocol's request into a [Request], passes that to [Authorizer.Answer] with a
// way of [Waiting], and sends the [Answer]. Three come with the package:
//
//   - grpc.go is Envoy's gRPC Check. It waits briefly, and then redirects a cold request.
//   - slowpath.go is where that redirect leads. It waits for the token, and redirects back.
//   - hold.go is the HTTP check and forward auth. It waits for the token, and never redirects.
//
// To follow a request, read answer.go, then decide.go, which is the one decision, then token.go,
// which is the wait for a cold token. retry.go tries that again while a provider is unavailable.
//
// A [Table] has a site for each host pattern, and a site has a choice for each prefix and method. A choice
// is one route, or several that differ by issuer.
package authz
