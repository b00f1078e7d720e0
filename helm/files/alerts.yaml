# The chart and deploy/ both use this file. The chart puts its release's own labels in place of the job selector.
# The last clause of each rule is its traffic floor. docs/alerts.md is the runbook.
groups:
  - name: quorum
    rules:
      - alert: QuorumReliabilityLow
        expr: |
          sum by (namespace, job, model, agent) (increase(quorum_score_sum{job="quorum"}[15m]))
            / sum by (namespace, job, model, agent) (increase(quorum_score_count{job="quorum"}[15m])) < 0.7
          and sum by (namespace, job, model, agent) (increase(quorum_score_count{job="quorum"}[15m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'The mean score of {{ $labels.model }}{{ with $labels.agent }} for {{ . }}{{ end }} is {{ $value | printf "%.2f" }}.'
          runbook_url: docs/alerts.md#quorumreliabilitylow

      - alert: QuorumReliabilityFell
        expr: |
          sum by (namespace, job, model, agent) (increase(quorum_score_sum{job="quorum"}[1d] offset 30m))
            / sum by (namespace, job, model, agent) (increase(quorum_score_count{job="quorum"}[1d] offset 30m))
          - sum by (namespace, job, model, agent) (increase(quorum_score_sum{job="quorum"}[30m]))
            / sum by (namespace, job, model, agent) (increase(quorum_score_count{job="quorum"}[30m])) > 0.1
          and sum by (namespace, job, model, agent) (increase(quorum_score_count{job="quorum"}[1d] offset 30m)) >= 200
          and sum by (namespace, job, model, agent) (increase(quorum_score_count{job="quorum"}[30m])) >= 50
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The mean score of {{ $labels.model }}{{ with $labels.agent }} for {{ . }}{{ end }} is {{ $value | printf "%.2f" }} below its last day''s.'
          runbook_url: docs/alerts.md#quorumreliabilityfell

      - alert: QuorumBlockRateHigh
        expr: |
          sum by (namespace, job, model, agent) (increase(quorum_requests_total{job="quorum",verdict="block"}[15m]))
            / sum by (namespace, job, model, agent) (increase(quorum_requests_total{job="quorum",mode!~"off|shadow",verdict!="open"}[15m])) > 0.15
          and sum by (namespace, job, model, agent) (increase(quorum_requests_total{job="quorum",mode!~"off|shadow",verdict!="open"}[15m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the answers of {{ $labels.model }}{{ with $labels.agent }} for {{ . }}{{ end }} are blocked.'
          runbook_url: docs/alerts.md#quorumblockratehigh

      - alert: QuorumContradictionRateHigh
        expr: |
          1 - sum by (namespace, job, model, agent) (increase(quorum_contradiction_bucket{job="quorum",le="0.7"}[15m]))
            / sum by (namespace, job, model, agent) (increase(quorum_contradiction_count{job="quorum"}[15m])) > 0.25
          and sum by (namespace, job, model, agent) (increase(quorum_contradiction_count{job="quorum"}[15m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.model }} contradicts itself in {{ $value | humanizePercentage }} of the requests{{ with $labels.agent }} of {{ . }}{{ end }}.'
          runbook_url: docs/alerts.md#quorumcontradictionratehigh

      # Open requests count here as verified: those that went unverified cannot be told from the others.
      - alert: QuorumUnverifiedRateHigh
        expr: |
          sum by (namespace, job) (increase(quorum_requests_total{job="quorum",verdict="unverified",reason!="not_sampled"}[15m]))
            / sum by (namespace, job) (increase(quorum_requests_total{job="quorum",reason!="not_sampled"}[15m])) > 0.1
          and sum by (namespace, job) (increase(quorum_requests_total{job="quorum",reason!="not_sampled"}[15m])) >= 20
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the answers that should be verified are not.'
          runbook_url: docs/alerts.md#quorumunverifiedratehigh

      - alert: QuorumAgentLooping
        expr: |
          sum by (namespace, job, model, agent) (increase(quorum_loops_total{job="quorum"}[15m])) >= 5
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} requests to {{ $labels.model }}{{ with $labels.agent }} from {{ . }}{{ end }} came from an agent in a loop.'
          runbook_url: docs/alerts.md#quorumagentlooping

      - alert: QuorumUpstreamErrors
        expr: |
          sum by (namespace, job, upstream) (increase(quorum_upstream_errors_total{job="quorum",kind!~"400|404|413|422|client_key"}[10m]))
            / sum by (namespace, job, upstream) (increase(quorum_upstream_calls_total{job="quorum"}[10m])) > 0.1
          and sum by (namespace, job, upstream) (increase(quorum_upstream_calls_total{job="quorum"}[10m])) >= 20
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls to {{ $labels.upstream }} fail.'
          runbook_url: docs/alerts.md#quorumupstreamerrors

      - alert: QuorumRedisDown
        expr: |
          sum by (namespace, job) (quorum_redis_down{job="quorum"}) > 0
          and sum by (namespace, job) (increase(quorum_api_requests_total{job="quorum"}[1h])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} of the replicas cannot write to Redis, so they cache nothing and count budgets alone.'
          runbook_url: docs/alerts.md#quorumredisdown

      - alert: QuorumAuditDropping
        expr: |
          sum by (namespace, job) (increase(quorum_audit_records_total{job="quorum",result="dropped"}[15m])) >= 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} audit records were not written.'
          runbook_url: docs/alerts.md#quorumauditdropping

      - alert: QuorumScoringSaturated
        expr: |
          max by (namespace, job, instance) (avg_over_time(quorum_scoring_jobs{job="quorum"}[5m])) > 16
          and sum by (namespace, job, instance) (increase(quorum_stage_seconds_count{job="quorum",stage="score"}[15m])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'On average {{ $value | printf "%.0f" }} scorings run or wait on {{ $labels.instance }}.'
          runbook_url: docs/alerts.md#quorumscoringsaturated

      - alert: QuorumTokenSpendUp
        expr: |
          sum by (namespace, job) (increase(quorum_tokens_total{job="quorum"}[1h]))
            / sum by (namespace, job) (increase(quorum_tokens_total{job="quorum"}[1d] offset 1h) / 24) > 2
          unless sum by (namespace, job) (increase(quorum_tokens_total{job="quorum"}[1h]))
            < 2 * sum by (namespace, job) (increase(quorum_tokens_total{job="quorum"}[1h] offset 1d))
          and sum by (namespace, job) (quorum_requests_in_flight{job="quorum"} offset 1d)
          and sum by (namespace, job) (increase(quorum_tokens_total{job="quorum"}[1h])) >= 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'The last hour took {{ $value | printf "%.1f" }} times the tokens of a mean hour of the day before.'
          runbook_url: docs/alerts.md#quorumtokenspendup

      - alert: QuorumGatewayAbsent
        expr: |
          absent(quorum_requests_in_flight{job="quorum"})
          unless on () sum(max_over_time(quorum_api_requests_total{job="quorum"}[2w])) < 20
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus reaches no replica of the gateway.
          runbook_url: docs/alerts.md#quorumgatewayabsent
