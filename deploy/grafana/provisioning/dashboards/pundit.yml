apiVersion: 1
providers:
  - name: pundit
    type: file
    options:
      path: /etc/grafana/dashboards
