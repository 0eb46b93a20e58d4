package doctor

// The diagnoses of the bridge and of what it depends on. docs/operating.md lists them.

const fromElsewhere = "If only the cluster can reach it, run doctor in the bridge's pod, or forward the admin port and pass --admin."

func configInvalid(detail string) Finding {
	return failed(detail, "config_invalid", "The bridge would not start with this file.",
		"Mend each line above. Doctor needs the variables and files that it names, as the bridge does.")
}

func configDoubtful(detail string) Finding {
	return warning(detail, "config_doubtful", "The file is valid, but these settings may not do what was meant.", "Mend each line above.")
}

func teamRoutesRefused(detail string) Finding {
	return failed(detail, "team_routes_refused", "Some of the teams' routes are not in use as they are written. Other teams are not affected.",
		"Have the team mend each line above.")
}

func reloadNotApplied(detail string) Finding {
	return failed(detail, "reload_not_applied", "The bridge is not running what its file now says.",
		"Mend the file, which is then read again, or restart the bridge if the message asks for that.")
}

func bridgeUnreachable(detail string) Finding {
	return failed(detail, "bridge_unreachable", "No bridge answers at the admin address.",
		"Check that the bridge is running, and that the address leads to listen.admin.")
}

func bridgeDraining() Finding {
	return failed("shutting down", "bridge_draining", "This replica was told to stop, so it is unready whatever its gates say.",
		"Examine the replica that replaces it.")
}

func listenerDown(detail string) Finding {
	return failed(detail, "listener_down", "The bridge cannot call one of its own listeners.",
		"Check that listener's address and certificate, and that no firewall blocks local connections.")
}

func redisUnreachable(detail string) Finding {
	return failed(detail, "redis_unreachable", "Without Redis each replica exchanges alone, and browser sessions fail.",
		"Check redis.url or redis.addresses, and that Redis is up and takes writes.", fromElsewhere)
}

func redisRefused(detail string) Finding {
	return failed(detail, "redis_refused", "Redis refuses the bridge's user, its password or one of its commands.",
		"Check redis.username and redis.password, and the user's ACL against docs/redis.md.")
}

func redisHangsUp(detail string) Finding {
	return failed(detail, "redis_hangs_up", "The server takes connections, and closes them without an answer.",
		"If it expects TLS, use rediss:// or redis.tls.",
		"If it is a proxy, have it pass or refuse the command HELLO, which opens each connection, or reach Redis without it.")
}

func redisFull(detail string) Finding {
	return failed(detail, "redis_full", "Redis has no room for new sessions or tokens.", "Raise its maxmemory.")
}

func redisEvicts(detail string) Finding {
	return warning(detail, "redis_evicts", "A Redis that runs out of room drops sessions, and people are logged out without a trace.",
		"Set maxmemory-policy to noeviction. Most managed services have another default.")
}

func untrustedCA(detail string) Finding {
	return failed(detail, "certificate_untrusted", "The server's certificate is from an untrusted CA, is for another name, or has expired.",
		"Put the CA's PEM certificate in a file, and name it in tls.caFile of that provider, or of redis.",
		"If the message names a host or a date, use a name that the certificate holds, or renew it.")
}

func issuerWrong(detail string) Finding {
	return failed(detail, "issuer_wrong", "No usable discovery document lies under the provider's issuer.",
		`Set issuer to exactly the "issuer" of the provider's document. Where each client has its own, it ends in the client's path, as in https://HOST/oauth2/openid/CLIENT_ID.`)
}

func providerUnreachable(detail string) Finding {
	return failed(detail, "provider_unreachable", "The provider is down, overloaded or out of reach.",
		"Check the address that the message names (issuer, tokenEndpoint or jwksUrl), DNS, and any network policy or proxy on the way.", fromElsewhere)
}

func internalError(detail string) Finding {
	return failed(detail, "internal_error", "This is a bug in the bridge.", "Report it, with the stack above.")
}
