# Run with "promtool test rules alerts_test.yaml". "make test-slow" does.
rule_files: [alerts.yaml]
tests:
  - name: an override alerts for 15 minutes, be it the first or a later one
    interval: 1m
    input_series:
      - series: apiserver_replica_overrides_total{instance="a", group="apps", resource="deployments", outcome="overridden"}
        values: _x10 1x29 2x30
    alert_rule_test:
      - {alertname: ReplicaCountOverridden, eval_time: 9m}
      - alertname: ReplicaCountOverridden
        eval_time: 10m
        exp_alerts: &overridden
          - exp_labels: {severity: warning, group: apps, resource: deployments, outcome: overridden}
            exp_annotations:
              summary: A deploy has overridden the replica count of one of the deployments.
              description: The audit annotation truescale/replica-override names the workload and the field managers.
      - {alertname: ReplicaCountOverridden, eval_time: 30m}
      - {alertname: ReplicaCountOverridden, eval_time: 41m, exp_alerts: *overridden}
      - {alertname: ReplicaCountOverridden, eval_time: 60m}

  - name: two servers give one alert, and the other outcomes give none
    interval: 1m
    input_series:
      - series: apiserver_replica_overrides_total{instance="a", group="apps", resource="statefulsets", outcome="reset"}
        values: 1+1x30
      - series: apiserver_replica_overrides_total{instance="b", group="apps", resource="statefulsets", outcome="reset"}
        values: 1+1x30
      - series: apiserver_replica_overrides_total{instance="a", group="apps", resource="statefulsets", outcome="blocked"}
        values: 1+1x30
      - series: apiserver_replica_overrides_total{instance="a", group="apps", resource="statefulsets", outcome="unowned"}
        values: _x25 1x5
    alert_rule_test:
      - alertname: ReplicaCountOverridden
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, group: apps, resource: statefulsets, outcome: reset}
            exp_annotations:
              summary: A deploy has reset the replica count of one of the statefulsets.
              description: The audit annotation truescale/replica-override names the workload and the field managers.

  - name: a tracking failure alerts, and a restart of the server does not
    interval: 1m
    input_series:
      - series: apiserver_scale_tracking_failures_total{instance="a", group="apps", resource="deployments", cause="too_large"}
        values: _x5 1x24 2x19 stale
    alert_rule_test:
      - alertname: ReplicaCountOwnerNotRecorded
        eval_time: 5m
        exp_alerts: &untracked
          - exp_labels: {severity: warning, group: apps, resource: deployments, cause: too_large}
            exp_annotations:
              summary: One of the deployments was scaled, and its new owner was not recorded (too_large).
              description: The next deploy can overwrite that replica count without a conflict.
      - {alertname: ReplicaCountOwnerNotRecorded, eval_time: 25m}
      - {alertname: ReplicaCountOwnerNotRecorded, eval_time: 31m, exp_alerts: *untracked}
      - {alertname: ReplicaCountOwnerNotRecorded, eval_time: 52m}

  - name: a hold that stays out of force alerts, and one that is just being placed does not
    interval: 1m
    input_series:
      - series: truescale_holds{instance="leader", ready="false"}
        values: 0 1 0x7 2x10 0x5
      - series: truescale_holds{instance="standby", ready="false"}
        values: 0x30
      - series: truescale_holds{instance="leader", ready="true"}
        values: 9x30
    alert_rule_test:
      - {alertname: ReplicaHoldNotInForce, eval_time: 1m}
      - {alertname: ReplicaHoldNotInForce, eval_time: 8m}
      - alertname: ReplicaHoldNotInForce
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Of the ReplicaHolds, 2 are not in force.
              description: Their workloads may be running. "kubectl replicas holds -A" says which, and why.
      - {alertname: ReplicaHoldNotInForce, eval_time: 23m}

  - name: a hold with no end alerts after a week, until it is lifted
    interval: 1m
    input_series:
      - series: truescale_hold_oldest_age_seconds{instance="leader"}
        values: 604500+60x10 0x5
      - series: truescale_hold_oldest_age_seconds{instance="standby"}
        values: 0x20
    alert_rule_test:
      - {alertname: ReplicaHoldForgotten, eval_time: 5m}
      - alertname: ReplicaHoldForgotten
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A ReplicaHold with no end is more than a week old.
              description: Find it with "kubectl replicas holds -A", and resume it or give it an end.
      - {alertname: ReplicaHoldForgotten, eval_time: 12m}
