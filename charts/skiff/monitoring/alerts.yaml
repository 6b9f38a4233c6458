groups:
  - name: skiff
    rules:
      - alert: SkiffHasNoLeader
        expr: absent(skiff_leader == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Skiff is down or does not lead, so nothing is synced. Run skiff doctor.
      - alert: SkiffAppUnhealthy
        expr: max by (namespace, exported_namespace, name) (argocd_app_info{health_status=~"Degraded|Missing"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The app {{ $labels.name }} is Degraded or Missing. Run skiff why.
      - alert: SkiffAppOutOfSync
        expr: max by (namespace, exported_namespace, name) (argocd_app_info{sync_status="OutOfSync", autosync_enabled="true"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The app {{ $labels.name }} stays OutOfSync under automated sync. Run skiff why.
      - alert: SkiffAppUnknown
        expr: max by (namespace, exported_namespace, name) (argocd_app_info{sync_status="Unknown"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The app {{ $labels.name }} cannot be compared. Run skiff why.
      - alert: SkiffClusterUnreachable
        expr: max by (server) (argocd_cluster_connection_status) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The cluster {{ $labels.server }} does not answer.
      - alert: SkiffRepositoryUnreachable
        expr: sum by (repo) (increase(argocd_git_lsremote_fail_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The repository {{ $labels.repo }} keeps failing. Run skiff doctor.
