# AgentWire's settings: /usr/share/doc/agentwire/docs/configuration.md has them all. Every account can read this file,
# so secrets go in `environment`, beside it. After a change: agentwire doctor && systemctl restart agentwire

server:
  # Loopback is served as plain HTTP. Any other address gets TLS, self-signed unless `tls` says otherwise.
  host: 127.0.0.1
  port: 8765
  # public_url: https://agents.example.com

# tls:
#   acme: {email: ops@example.com}
