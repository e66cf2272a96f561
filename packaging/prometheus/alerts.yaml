# Alert rules for brine. BrineDown expects the scrape job to be named brine.
groups:
  - name: brine-daemons
    rules:
      - alert: BrineDown
        expr: up{job="brine"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: BrineUnhealthy
        expr: brine_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.check }} is failing; /healthz says why"}
      - alert: BrineReloadFailed
        expr: brine_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The configuration is broken, and the daemon would not start again"}
      - alert: BrineOverloaded
        expr: increase(brine_master_overload_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The master keeps protecting itself from {{ $labels.kind }}"}
      - alert: BrineQueueBacklog
        expr: brine_queue_depth > 400
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} wait in the queue {{ $labels.queue }}"}
      - alert: BrineReactionsFailing
        expr: increase(brine_reactor_problems_total{kind="error"}[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Reactions failed; see the events brine/reactor/error"}
      - alert: BrineLoginsThrottled
        expr: increase(brine_logins_total{result="throttled"}[15m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Someone keeps offering wrong passwords"}

  - name: brine-fleet
    rules:
      - alert: BrineMinionsLost
        expr: brine_minions_connected < 0.9 * max_over_time(brine_minions_connected[1h])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over a tenth of the last hour's minions have left this master"}
      - alert: BrineMinionsOnStandby
        expr: brine_minions_on_standby > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} minions have not gone back to their first master"}
      - alert: BrineFailoversFlapping
        expr: increase(brine_failovers_total[30m]) > 3 * clamp_min(max_over_time(brine_minions_reporting[30m]), 1)
        labels: {severity: warning}
        annotations: {summary: "Minions failed over more than three times each in half an hour"}
      - alert: BrineMinionsDeaf
        expr: rate(brine_deaf_seconds_total[30m]) > 0.05 * clamp_min(max_over_time(brine_minions_reporting[30m]), 1)
        labels: {severity: warning}
        annotations: {summary: "Minions heard no master for over 5% of the last half hour"}
      - alert: BrineDuplicates
        expr: increase(brine_duplicates_total[10m]) > 10
        for: 15m
        labels: {severity: info}
        annotations: {summary: "Events keep arriving twice; see brine tail --duplicates"}
      - alert: BrineStalePillar
        expr: brine_minions_stale_pillar > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} minions cannot refresh their pillar"}
      - alert: BrineOutboxBacklog
        expr: brine_outbox_deepest > 100
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A minion holds {{ $value }} returns and events that no master has taken"}
      - alert: BrineOutboxDropped
        expr: increase(brine_outbox_dropped_total[15m]) > 0
        labels: {severity: critical}
        annotations: {summary: "Minions gave up returns or events"}
      - alert: BrineOutboxUnsaved
        expr: brine_minions_outbox_unsaved > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} minions cannot write their outbox"}
      - alert: BrineHistoryDamaged
        expr: brine_history_damaged_files > 0
        labels: {severity: warning}
        annotations: {summary: "A damaged history was set aside"}
      - alert: BrineJobsFailing
        expr: >-
          increase(brine_returns_total{result="failed"}[30m]) > 10
          and ignoring(result) increase(brine_returns_total{result="failed"}[30m]) > ignoring(result) increase(brine_returns_total{result="ok"}[30m])
        labels: {severity: warning}
        annotations: {summary: "Most returns of the last half hour are failures"}
