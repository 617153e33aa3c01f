apiVersion: 1
providers:
  - name: farpoint
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
