# A config file as the release read it.
api_keys: [released-key-0123456789abcdef01234567]
node_name: released
session_max_ttl_s: 3000000000
concurrency: 3
warm: on
mode: accept-edits
session_budget: { runs: 50 }
keys:
  ci:
    key: released-ci-key-0123456789abcdef012345
    allowed_languages: [python]
    key_budget: { runs: 1000 }
    key_budget_period_s: 86400
profiles:
  python:
    limits: { timeout_ms: 60000 }
  small:
    extends: python
    env: { GREETING: hello }
    ceilings: { memory_mb: 256 }
