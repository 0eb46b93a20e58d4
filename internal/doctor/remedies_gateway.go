package doctor

// The diagnoses of the gateway and of what lies behind it. docs/operating.md lists them.

const addRoute = "Add a rule for the path prefix /_bridge on this host, with the bridge's listen.public port as its backend and no authorization filter."

func gatewayUnreachable(detail string) Finding {
	return failed(detail, "gateway_unreachable", "The gateway gave no answer.",
		"Check the scheme, host and port of --url. Before DNS is set up, put the gateway's address there and the name in --host.")
}

func gatewayUntrusted(detail string) Finding {
	return failed(detail, "gateway_untrusted", "This machine does not trust the gateway's certificate.",
		"Pass its CA with --ca-file, and use a name that the certificate holds.")
}

func gatewayDenied(detail string) Finding {
	return failed(detail, "gateway_empty_403",
		"This is the gateway's own answer to a Check that failed; the bridge's denials have a body. A bridge that is out of reach and one that is late look the same, except that a late one takes the whole budget.",
		"Check that a replica is ready, that the filter names the listen.grpc port (listen.http in hold mode), and that network policy and TLS let the gateway in.",
		"If authzbridge_checks_abandoned_total is rising, the bridge is late: give it more CPU or replicas, or lower check.wait.")
}

func unguarded(detail string) Finding {
	return failed(detail, "auth_filter_missing", "The bridge was not asked about this request, so the application may be open to anyone.",
		"Put the authorization filter on the rule that serves this URL, and do not let it fail open.",
		"If the gateway itself answered, as with a 404 or a redirect to https, correct --url or add a rule for it.")
}

func routeOpen(detail string) Finding {
	return failed(detail, "route_open", "These requests had no credential, and it was not the bridge that answered. The application may be open to anyone there.",
		"Print the gateway's side again with `authzbridge wiring`, and compare. Look for a rule with no filter, a GRPCRoute, or a policy that names another route or is in another namespace.",
		"If this host is served by another gateway, give that one in --url. A 403 with no body may also be a Check that failed.")
}

func hostUntried(detail string) Finding {
	return warning(detail, "host_not_tried", "These requests reached neither the bridge nor the application, so they show nothing.",
		"If the host is served by another gateway, run doctor with that one in --url. Otherwise give this one a rule and a certificate for it.",
		"If time ran out, raise --timeout.")
}

func slowPathChecked(detail string) Finding {
	return failed(detail, "bridge_route_filtered",
		"The authorization filter runs on /_bridge/, so no cold request or login can finish. A missing rule and a rule with the filter left on it look the same.",
		addRoute, "If that rule exists, take the filter off it, along with any policy that covers the whole gateway.")
}

func slowPathUnrouted(detail string) Finding {
	return failed(detail, "bridge_route_missing", "/_bridge/ does not lead to the bridge, so no cold request or login can finish.", addRoute)
}

func slowPathBackend(detail string) Finding {
	return failed(detail, "bridge_route_broken", "The rule for /_bridge/ does not reach the slow path.",
		"Point it at the listen.public port of ready replicas, with the path unchanged, and let the gateway in through network policy.")
}

func keysDiffer(detail string) Finding {
	return failed(detail, "keys_differ", "The replicas have different keys, so one cannot open another's tickets, cached tokens or sessions.",
		"Give every replica the same keys, from one `authzbridge keygen`. A replica with none makes its own.",
		"In a rotation, add the new key to every replica before any has it first.")
}

func keyNotDeployed(detail string) Finding {
	return warning(detail, "key_not_deployed", "No replica holds this file's first key, so it cannot show whether they agree with each other.",
		"Run doctor with the deployment's own keys, as in one of its pods.",
		"If this file is about to be rolled out, add the key in last place first.")
}

func rotationUnfinished(detail string) Finding {
	return warning(detail, "rotation_unfinished", "Not every replica holds this key. That is harmless while none has it first.",
		"Let the rollout finish before the next step of the rotation.")
}

func routeUnknown(detail string) Finding {
	return failed(detail, "route_unknown", "The bridge has no route for this host, path and method.",
		"Add the host to a route's hosts, or pass the name that clients use with --host.")
}

func claimMissing(detail string) Finding {
	return failed(detail, "claim_missing", "The token lacks a scope or another claim that the route requires. The bridge's log names it.",
		"Have the provider issue it, or change the route's validate.requiredClaims.")
}

func bridgeDenied(detail string) Finding {
	return failed(detail, "bridge_denied", "The bridge refused the request.", "Look the code up in docs/denials.md.")
}

func redirectLoop(detail string) Finding {
	return failed(detail, "redirect_loop", "The request keeps coming back to a replica that does not have its token.",
		"Give the replicas one working Redis and the same routes, or use hold mode.")
}

func redirectElsewhere(detail string) Finding {
	return failed(detail, "redirect_elsewhere", "The redirect leaves this origin, which the bridge's never do. The token was not sent there.",
		"Stop the gateway, or a proxy before it, from rewriting Location.")
}

func applicationRefused(detail string) Finding {
	return failed(detail, "application_refused", "The bridge let the request through, and the application refused its token.",
		"Set exchange.audience and exchange.scopes to what the application expects.",
		"In hold mode, have the gateway copy Authorization from the bridge's answer.")
}

func applicationDown(detail string) Finding {
	return failed(detail, "application_down", "The bridge let the request through, and the application or the way to it failed.",
		"Check the rule's backend and the application's log.")
}
