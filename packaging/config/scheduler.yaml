# The settings of `rota serve`. Each is also a flag: see `rota serve --help`.
data: /var/lib/rota
listen: 127.0.0.1:8080

# Where people reach the dashboard, for links in alerts.
#public_url: https://rota.example.com

#tls_certificate: /etc/rota/tls/certificate.pem
#tls_key: /etc/rota/tls/key.pem

# For several schedulers.
#database: postgresql://rota@db.example.com/rota
#advertise_url: http://10.0.0.11:8080

#history_age: 30d
#history_size: 2GiB
#log_size: 2GiB
#log_format: json
