# An example: quorum serve --config config/quorum.yaml
# Every key is optional. docs/settings.md lists them all, and `quorum config check` validates a file.

host: 127.0.0.1
port: 8400

upstreams:                        # the first match on the request's model wins
  - models: "llama*"
    url: http://localhost:11434/v1
  - models: "*"
    url: https://api.openai.com/v1
    # api_key: ${OPENAI_API_KEY}  # without it, the client's own key is forwarded

policies:
  default:
    mode: adaptive                # 2 samples, and up to 5 when they disagree
    on_block: error               # or refusal, or serve
  medical:                        # base URL /p/medical/v1, or the header X-Reliability-Policy: medical
    mode: full
    runs: 7
    block_on: contradiction       # block even when a majority agrees
    on_unverified: error          # 503 in place of an answer that could not be checked
    locked: true                  # a request cannot weaken it
  trial:
    mode: shadow                  # change nothing, and probe a tenth of the requests for the metrics
    shadow_rate: 0.1

# keys:                           # needed off loopback or behind a proxy once the gateway holds a provider's key
#   - {name: app, key: "${APP_KEY}", policy: default, requests_per_minute: 600, tokens_per_day: 5000000}
# admin_token: ${ADMIN_TOKEN}     # with keys, the records and the dashboard need it

cache:
  # url: redis://localhost:6379   # without it, the cache is in memory
  pass_ttl_s: 300
