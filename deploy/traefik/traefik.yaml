# Traefik in front of authzbridge's /forward-auth. The routes are in routes.yaml. The bridge needs
# listen.http. authzbridge wiring --gateway traefik prints that file for your routes.
#
#   cd deploy/traefik && traefik --configFile traefik.yaml

global: {checkNewVersion: false, sendAnonymousUsage: false}

entryPoints:
  gateway: {address: "127.0.0.1:10000"}

providers:
  file: {filename: routes.yaml}
