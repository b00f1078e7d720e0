# The gateway holds the provider's key, and clients have keys with budgets. Needs:
#   kubectl create secret generic quorum-keys --from-literal=OPENAI_API_KEY=... --from-literal=APP_KEY=... \
#     --from-literal=DATABASE_URL=postgresql://...
replicaCount: 2
existingSecret: quorum-keys
settings:
  audit:
    url: ${DATABASE_URL}
  upstreams:
    - url: https://api.openai.com/v1
      api_key: ${OPENAI_API_KEY}
  keys:
    - name: app
      key: ${APP_KEY}
      requests_per_minute: 600
      tokens_per_day: 5000000
  policies:
    default: {mode: adaptive}
    medical: {mode: full, runs: 7, block_on: contradiction, locked: true}
podDisruptionBudget:
  enabled: true
