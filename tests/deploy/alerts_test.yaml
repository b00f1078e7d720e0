# promtool test rules tests/deploy/alerts_test.yaml
# Beside the series that make an alert fire stand a healthy one and one below the traffic floor. The expected alerts
# are the only ones allowed, so those two are shown to stay quiet.
rule_files: [../../helm/files/alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'quorum_score_count{job="quorum",model="bad",agent="support"}', values: 0+10x40}
      - {series: 'quorum_score_sum{job="quorum",model="bad",agent="support"}', values: 0+5x40}
      - {series: 'quorum_score_count{job="quorum",model="good"}', values: 0+10x40}
      - {series: 'quorum_score_sum{job="quorum",model="good"}', values: 0+7.5x40}
      - {series: 'quorum_score_count{job="quorum",model="rare"}', values: 0+1x40}
      - {series: 'quorum_score_sum{job="quorum",model="rare"}', values: 0+0.2x40}
    alert_rule_test:
      - {alertname: QuorumReliabilityLow, eval_time: 10m}
      - alertname: QuorumReliabilityLow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, model: bad, agent: support, severity: warning}
            exp_annotations:
              summary: The mean score of bad for support is 0.50.
              runbook_url: docs/alerts.md#quorumreliabilitylow

  # One agent of a model falls. Another was always that low, a third is rare, and a fourth has no past.
  - interval: 5m
    input_series:
      - {series: 'quorum_score_count{job="quorum",model="m",agent="fell"}', values: 0+20x312}
      - {series: 'quorum_score_sum{job="quorum",model="m",agent="fell"}', values: 0+19x300 5715+15x11}
      - {series: 'quorum_score_count{job="quorum",model="m",agent="steady"}', values: 0+20x312}
      - {series: 'quorum_score_sum{job="quorum",model="m",agent="steady"}', values: 0+15x312}
      - {series: 'quorum_score_count{job="quorum",model="m",agent="rare"}', values: 0+2x312}
      - {series: 'quorum_score_sum{job="quorum",model="m",agent="rare"}', values: 0+2x300 601+1x11}
      - {series: 'quorum_score_count{job="quorum",model="m",agent="new"}', values: _x298 0+20x14}
      - {series: 'quorum_score_sum{job="quorum",model="m",agent="new"}', values: _x298 0+20x4 85+5x9}
    alert_rule_test:
      - {alertname: QuorumReliabilityFell, eval_time: 25h}
      - alertname: QuorumReliabilityFell
        eval_time: 25h45m
        exp_alerts:
          - exp_labels: {job: quorum, model: m, agent: fell, severity: warning}
            exp_annotations:
              summary: The mean score of m for fell is 0.20 below its last day's.
              runbook_url: docs/alerts.md#quorumreliabilityfell

  # Neither traffic in shadow mode nor open answers water the rate down, or lift it over the floor.
  - interval: 1m
    input_series:
      - {series: 'quorum_requests_total{job="quorum",model="bad",mode="adaptive",verdict="block"}', values: 0+3x40}
      - {series: 'quorum_requests_total{job="quorum",model="bad",mode="adaptive",verdict="pass"}', values: 0+7x40}
      - {series: 'quorum_requests_total{job="quorum",model="bad",mode="shadow",verdict="unverified"}', values: 0+99x40}
      - {series: 'quorum_requests_total{job="quorum",model="bad",mode="adaptive",verdict="open"}', values: 0+99x40}
      - {series: 'quorum_requests_total{job="quorum",model="rare",mode="adaptive",verdict="open"}', values: 0+2x40}
      - {series: 'quorum_requests_total{job="quorum",model="good",mode="adaptive",verdict="block"}', values: 0+1x40}
      - {series: 'quorum_requests_total{job="quorum",model="good",mode="adaptive",verdict="pass"}', values: 0+9x40}
      - {series: 'quorum_requests_total{job="quorum",model="rare",mode="adaptive",verdict="block"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: QuorumBlockRateHigh, eval_time: 10m}
      - alertname: QuorumBlockRateHigh
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, model: bad, severity: warning}
            exp_annotations:
              summary: 30% of the answers of bad are blocked.
              runbook_url: docs/alerts.md#quorumblockratehigh

  - interval: 1m
    input_series:
      - {series: 'quorum_contradiction_count{job="quorum",model="bad"}', values: 0+10x40}
      - {series: 'quorum_contradiction_bucket{job="quorum",model="bad",le="0.7"}', values: 0+6x40}
      - {series: 'quorum_contradiction_count{job="quorum",model="good"}', values: 0+10x40}
      - {series: 'quorum_contradiction_bucket{job="quorum",model="good",le="0.7"}', values: 0+8x40}
      - {series: 'quorum_contradiction_count{job="quorum",model="rare"}', values: 0+1x40}
      - {series: 'quorum_contradiction_bucket{job="quorum",model="rare",le="0.7"}', values: 0+0x40}
    alert_rule_test:
      - {alertname: QuorumContradictionRateHigh, eval_time: 10m}
      - alertname: QuorumContradictionRateHigh
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, model: bad, severity: warning}
            exp_annotations:
              summary: bad contradicts itself in 40% of the requests.
              runbook_url: docs/alerts.md#quorumcontradictionratehigh

  # What was never meant to be sampled is no failure, and an open answer was verified.
  - interval: 1m
    input_series:
      - {series: 'quorum_requests_total{job="quorum",namespace="bad",verdict="unverified",reason="overloaded"}', values: 0+2x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="bad",verdict="pass",reason="agreed"}', values: 0+8x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="good",verdict="unverified",reason="not_sampled"}', values: 0+50x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="good",verdict="unverified",reason="overloaded"}', values: 0+1x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="good",verdict="pass",reason="agreed"}', values: 0+19x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="poems",verdict="unverified",reason="overloaded"}', values: 0+2x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="poems",verdict="open",reason="many_answers"}', values: 0+98x40}
      - {series: 'quorum_requests_total{job="quorum",namespace="rare",verdict="unverified",reason="overloaded"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: QuorumUnverifiedRateHigh, eval_time: 10m}
      - alertname: QuorumUnverifiedRateHigh
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, namespace: bad, severity: warning}
            exp_annotations:
              summary: 20% of the answers that should be verified are not.
              runbook_url: docs/alerts.md#quorumunverifiedratehigh

  # A small upstream's failure shows beside a large healthy one, whose clients send bad requests.
  - interval: 1m
    input_series:
      - {series: 'quorum_upstream_calls_total{job="quorum",upstream="bad"}', values: 0+10x40}
      - {series: 'quorum_upstream_errors_total{job="quorum",upstream="bad",kind="upstream_timeout"}', values: 0+5x40}
      - {series: 'quorum_upstream_calls_total{job="quorum",upstream="good"}', values: 0+1000x40}
      - {series: 'quorum_upstream_errors_total{job="quorum",upstream="good",kind="400"}', values: 0+500x40}
      - {series: 'quorum_upstream_errors_total{job="quorum",upstream="good",kind="429"}', values: 0+50x40}
      - {series: 'quorum_upstream_calls_total{job="quorum",upstream="rare"}', values: 0+1x40}
      - {series: 'quorum_upstream_errors_total{job="quorum",upstream="rare",kind="500"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: QuorumUpstreamErrors, eval_time: 5m}
      - alertname: QuorumUpstreamErrors
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, upstream: bad, severity: critical}
            exp_annotations:
              summary: 50% of the calls to bad fail.
              runbook_url: docs/alerts.md#quorumupstreamerrors

  - interval: 1m
    input_series:
      - {series: 'quorum_redis_down{job="quorum",namespace="bad",instance="a"}', values: 0+0x20 1+0x20}
      - {series: 'quorum_redis_down{job="quorum",namespace="bad",instance="b"}', values: 0+0x20 1+0x20}
      - {series: 'quorum_api_requests_total{job="quorum",namespace="bad"}', values: 0+10x40}
      - {series: 'quorum_redis_down{job="quorum",namespace="blip"}', values: 0+0x27 1+0x3 0+0x10}
      - {series: 'quorum_api_requests_total{job="quorum",namespace="blip"}', values: 0+10x40}
      - {series: 'quorum_redis_down{job="quorum",namespace="idle"}', values: 1+0x40}
      - {series: 'quorum_api_requests_total{job="quorum",namespace="idle"}', values: 0+0x40}
    alert_rule_test:
      - {alertname: QuorumRedisDown, eval_time: 20m}
      - alertname: QuorumRedisDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, namespace: bad, severity: warning}
            exp_annotations:
              summary: 2 of the replicas cannot write to Redis, so they cache nothing and count budgets alone.
              runbook_url: docs/alerts.md#quorumredisdown

  - interval: 1m
    input_series:
      - {series: 'quorum_scoring_jobs{job="quorum",instance="bad"}', values: 1+0x15 60+0x25}
      - {series: 'quorum_stage_seconds_count{job="quorum",instance="bad",stage="score"}', values: 0+100x40}
      - {series: 'quorum_scoring_jobs{job="quorum",instance="burst"}', values: 2+0x27 60 2+0x12}
      - {series: 'quorum_stage_seconds_count{job="quorum",instance="burst",stage="score"}', values: 0+100x40}
      - {series: 'quorum_scoring_jobs{job="quorum",instance="rare"}', values: 20+0x40}
      - {series: 'quorum_stage_seconds_count{job="quorum",instance="rare",stage="score"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: QuorumScoringSaturated, eval_time: 15m}
      - alertname: QuorumScoringSaturated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, instance: bad, severity: warning}
            exp_annotations:
              summary: On average 60 scorings run or wait on bad.
              runbook_url: docs/alerts.md#quorumscoringsaturated

  # Quiet: a peak that comes every day, a small spend, and a gateway that is less than a day old.
  - interval: 5m
    input_series:
      - {series: 'quorum_tokens_total{job="quorum",namespace="bad"}', values: 0+10000x300 3050000+50000x23}
      - {series: 'quorum_requests_in_flight{job="quorum",namespace="bad"}', values: 0+0x324}
      - {series: 'quorum_tokens_total{job="quorum",namespace="daily"}', values: 0+0x12 50000+50000x23 1200000+0x263 1250000+50000x23}
      - {series: 'quorum_requests_in_flight{job="quorum",namespace="daily"}', values: 0+0x324}
      - {series: 'quorum_tokens_total{job="quorum",namespace="small"}', values: 0+100x300 35000+5000x23}
      - {series: 'quorum_requests_in_flight{job="quorum",namespace="small"}', values: 0+0x324}
      - {series: 'quorum_tokens_total{job="quorum",namespace="new"}', values: _x280 0+50000x44}
      - {series: 'quorum_requests_in_flight{job="quorum",namespace="new"}', values: _x280 0+0x44}
    alert_rule_test:
      - {alertname: QuorumTokenSpendUp, eval_time: 25h}
      - alertname: QuorumTokenSpendUp
        eval_time: 26h
        exp_alerts:
          - exp_labels: {job: quorum, namespace: bad, severity: warning}
            exp_annotations:
              summary: The last hour took 5.0 times the tokens of a mean hour of the day before.
              runbook_url: docs/alerts.md#quorumtokenspendup

  # One replica goes, and then the other.
  - interval: 1m
    input_series:
      - {series: 'quorum_requests_in_flight{job="quorum",instance="a"}', values: 0+0x5 stale}
      - {series: 'quorum_requests_in_flight{job="quorum",instance="b"}', values: 0+0x20 stale}
      - {series: 'quorum_api_requests_total{job="quorum",instance="b"}', values: 0+10x20 stale}
    alert_rule_test:
      - {alertname: QuorumGatewayAbsent, eval_time: 24m}
      - &absent
        alertname: QuorumGatewayAbsent
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, severity: critical}
            exp_annotations:
              summary: Prometheus reaches no replica of the gateway.
              runbook_url: docs/alerts.md#quorumgatewayabsent

  - interval: 1m
    input_series:
      - {series: 'quorum_loops_total{job="quorum",model="m",agent="bad",kind="repeat"}', values: 1+0x10 3+2x29}
      - {series: 'quorum_loops_total{job="quorum",model="m",agent="rare",kind="repeat"}', values: 1+0x20 3+0x19}
    alert_rule_test:
      - {alertname: QuorumAgentLooping, eval_time: 10m}
      - alertname: QuorumAgentLooping
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, model: m, agent: bad, severity: warning}
            exp_annotations:
              summary: 30 requests to m from bad came from an agent in a loop.
              runbook_url: docs/alerts.md#quorumagentlooping

  - interval: 1m
    input_series:
      - {series: 'quorum_audit_records_total{job="quorum",namespace="bad",result="dropped"}', values: 0+0x10 2+2x29}
      - {series: 'quorum_audit_records_total{job="quorum",namespace="good",result="dropped"}', values: 7+0x40}
      - {series: 'quorum_audit_records_total{job="quorum",namespace="good",result="written"}', values: 0+9x40}
    alert_rule_test:
      - {alertname: QuorumAuditDropping, eval_time: 10m}
      - alertname: QuorumAuditDropping
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: quorum, namespace: bad, severity: warning}
            exp_annotations:
              summary: 30 audit records were not written.
              runbook_url: docs/alerts.md#quorumauditdropping

  # It was never scraped.
  - interval: 1m
    input_series:
      - {series: 'up{job="quorum"}', values: 0+0x40}
    alert_rule_test: [*absent]

  # It was idle when it was stopped.
  - interval: 1m
    input_series:
      - {series: 'quorum_requests_in_flight{job="quorum"}', values: 0+0x20 stale}
      - {series: 'quorum_api_requests_total{job="quorum"}', values: 0+0x20 stale}
    alert_rule_test:
      - {alertname: QuorumGatewayAbsent, eval_time: 30m}
      - {alertname: QuorumGatewayAbsent, eval_time: 30h}

  # It goes on firing through a long outage, though the last hours before it were quiet.
  - interval: 5m
    input_series:
      - {series: 'quorum_requests_in_flight{job="quorum"}', values: 0+0x120 stale}
      - {series: 'quorum_api_requests_total{job="quorum"}', values: 0+5x10 50+0x109 stale}
    alert_rule_test:
      - {<<: *absent, eval_time: 30h}
