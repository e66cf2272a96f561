# For promtool test rules. Each alert fires for the instance named sick, and not for the one named well.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="brine",instance="sick"}', values: 0x60}
      - {series: 'up{job="brine",instance="well"}', values: 1x58 0 0}
      - {series: 'brine_healthy{check="history",instance="sick"}', values: 0x60}
      - {series: 'brine_healthy{check="history",instance="well"}', values: 1x58 0 0}
      - {series: 'brine_reload_failed{instance="sick"}', values: 1x60}
      - {series: 'brine_reload_failed{instance="well"}', values: 1x50 0x9}
      - {series: 'brine_master_overload_total{kind="x",instance="sick"}', values: 0+5x60}
      - {series: 'brine_master_overload_total{kind="x",instance="well"}', values: 0x55 900x4}
      - {series: 'brine_queue_depth{queue="history",instance="sick"}', values: 500x60}
      - {series: 'brine_queue_depth{queue="history",instance="well"}', values: 0x55 500x4}
      - {series: 'brine_reactor_problems_total{kind="error",instance="sick"}', values: 0x55 1x4}
      - {series: 'brine_reactor_problems_total{kind="error",instance="well"}', values: 0x9 1x50}
      - {series: 'brine_logins_total{result="throttled",instance="sick"}', values: 0x55 1x4}
      - {series: 'brine_logins_total{result="throttled",instance="well"}', values: 3x60}
      - {series: 'brine_minions_connected{instance="sick"}', values: 100x40 80x19}
      - {series: 'brine_minions_connected{instance="well"}', values: 100x40 95x19}
      - {series: 'brine_minions_on_standby{instance="sick"}', values: 2x60}
      - {series: 'brine_minions_on_standby{instance="well"}', values: 0x40 2x19}
      - {series: 'brine_failovers_total{instance="sick"}', values: 0+20x60}
      - {series: 'brine_failovers_total{instance="well"}', values: 0x50 100x9}
      - {series: 'brine_minions_reporting{instance="sick"}', values: 100x60}
      - {series: 'brine_minions_reporting{instance="well"}', values: 100x60}
      - {series: 'brine_deaf_seconds_total{instance="sick"}', values: 0+600x60}
      - {series: 'brine_deaf_seconds_total{instance="well"}', values: 0x50 500x9}
      - {series: 'brine_duplicates_total{instance="sick"}', values: 0+5x60}
      - {series: 'brine_duplicates_total{instance="well"}', values: 0x55 100x4}
      - {series: 'brine_minions_stale_pillar{instance="sick"}', values: 3x60}
      - {series: 'brine_minions_stale_pillar{instance="well"}', values: 0x55 3x4}
      - {series: 'brine_minions_outbox_unsaved{instance="sick"}', values: 2x60}
      - {series: 'brine_minions_outbox_unsaved{instance="well"}', values: 0x58 1x1}
      - {series: 'brine_history_damaged_files{instance="sick"}', values: 1x60}
      - {series: 'brine_history_damaged_files{instance="well"}', values: 0x60}
      - {series: 'brine_outbox_deepest{instance="sick"}', values: 200x60}
      - {series: 'brine_outbox_deepest{instance="well"}', values: 5x60}
      - {series: 'brine_outbox_dropped_total{instance="sick"}', values: 0x55 1x4}
      - {series: 'brine_outbox_dropped_total{instance="well"}', values: 7x60}
      - {series: 'brine_returns_total{result="failed",instance="sick"}', values: 0+9x60}
      - {series: 'brine_returns_total{result="failed",instance="well"}', values: 0+9x60}
      - {series: 'brine_returns_total{result="ok",instance="sick"}', values: 0+1x60}
      - {series: 'brine_returns_total{result="ok",instance="well"}', values: 0+90x60}
    alert_rule_test:
      - alertname: BrineDown
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical, job: brine}
            exp_annotations: {summary: "sick does not answer"}
      - alertname: BrineUnhealthy
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical, check: history}
            exp_annotations: {summary: "history is failing; /healthz says why"}
      - alertname: BrineReloadFailed
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "The configuration is broken, and the daemon would not start again"}
      - alertname: BrineOverloaded
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning, kind: x}
            exp_annotations: {summary: "The master keeps protecting itself from x"}
      - alertname: BrineQueueBacklog
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning, queue: history}
            exp_annotations: {summary: "500 wait in the queue history"}
      - alertname: BrineReactionsFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning, kind: error}
            exp_annotations: {summary: "Reactions failed; see the events brine/reactor/error"}
      - alertname: BrineLoginsThrottled
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning, result: throttled}
            exp_annotations: {summary: "Someone keeps offering wrong passwords"}
      - alertname: BrineMinionsLost
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "Over a tenth of the last hour's minions have left this master"}
      - alertname: BrineMinionsOnStandby
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "2 minions have not gone back to their first master"}
      - alertname: BrineFailoversFlapping
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "Minions failed over more than three times each in half an hour"}
      - alertname: BrineMinionsDeaf
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "Minions heard no master for over 5% of the last half hour"}
      - alertname: BrineDuplicates
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: info}
            exp_annotations: {summary: "Events keep arriving twice; see brine tail --duplicates"}
      - alertname: BrineStalePillar
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "3 minions cannot refresh their pillar"}
      - alertname: BrineOutboxBacklog
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "A minion holds 200 returns and events that no master has taken"}
      - alertname: BrineOutboxDropped
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: critical}
            exp_annotations: {summary: "Minions gave up returns or events"}
      - alertname: BrineOutboxUnsaved
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "2 minions cannot write their outbox"}
      - alertname: BrineHistoryDamaged
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning}
            exp_annotations: {summary: "A damaged history was set aside"}
      - alertname: BrineJobsFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {instance: sick, severity: warning, result: failed}
            exp_annotations: {summary: "Most returns of the last half hour are failures"}
