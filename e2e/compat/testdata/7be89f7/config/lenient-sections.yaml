# A section with nothing in it is on, a lone provider need not be named, and one route needs no list.
listen:
keys: {file: key}
redis: {url: {env: REDIS_URL}, mode: Single}
check:
cache: {maxSize: 64Mi}
log: {level: error}
providers:
  corp: {issuer: "https://id.example.com", clientId: bridge}
routes:
  name: app
  hosts: app.example.com
  exchange:
  login:
  validate:
  resourceMetadata:
