# The settings of `rota-executor`. Each is also a flag: see `rota-executor --help`.
# The group's token goes in /etc/rota/executor.env, as ROTA_TOKEN=...
scheduler: http://127.0.0.1:8080
#group: billing
data: /var/lib/rota-executor

#ca_file: /etc/rota/tls/ca.pem
#id: worker-1
#slots: 64
#label:
#  zone: eu-1

# With only_handlers, jobs can run these commands and no others.
#only_handlers: true
#handlers:
#  report: /opt/billing/report --yesterday
