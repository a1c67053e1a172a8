global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: pundit
    dns_sd_configs: # Compose gives a service's name one address for each replica
      - names: [worker, dashboard]
        type: A
        port: 6066
