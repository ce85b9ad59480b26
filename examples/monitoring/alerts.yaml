# Prometheus alert rules for truescale's kube-apiserver. docs/operating.md says what to do about each.
#
# A counter has no series until its first increment, which increase() therefore misses. The part after "or"
# catches a series that is new.
groups:
  - name: truescale
    rules:
      - alert: ReplicaCountOverridden
        expr: |
          sum by (group, resource, outcome) (
            increase(apiserver_replica_overrides_total{outcome=~"overridden|reset"}[15m]) > 0
            or
            apiserver_replica_overrides_total{outcome=~"overridden|reset"}
              unless apiserver_replica_overrides_total offset 15m
          )
        labels:
          severity: warning
        annotations:
          summary: A deploy has {{ $labels.outcome }} the replica count of one of the {{ $labels.resource }}.
          description: The audit annotation truescale/replica-override names the workload and the field managers.

      - alert: ReplicaCountOwnerNotRecorded
        expr: |
          sum by (group, resource, cause) (
            increase(apiserver_scale_tracking_failures_total[15m]) > 0
            or
            apiserver_scale_tracking_failures_total unless apiserver_scale_tracking_failures_total offset 15m
          )
        labels:
          severity: warning
        annotations:
          summary: One of the {{ $labels.resource }} was scaled, and its new owner was not recorded ({{ $labels.cause }}).
          description: The next deploy can overwrite that replica count without a conflict.

      # The metrics of holds come from truescale's server, or on stock from the controller.
      - alert: ReplicaHoldNotInForce
        expr: sum(truescale_holds{ready="false"}) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Of the ReplicaHolds, {{ $value }} are not in force.
          description: Their workloads may be running. "kubectl replicas holds -A" says which, and why.

      - alert: ReplicaHoldForgotten
        expr: max(truescale_hold_oldest_age_seconds) > 7 * 24 * 60 * 60
        labels:
          severity: warning
        annotations:
          summary: A ReplicaHold with no end is more than a week old.
          description: Find it with "kubectl replicas holds -A", and resume it or give it an end.
