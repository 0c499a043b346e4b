# AgentWire's settings. All are optional, and are read when the server starts. `agentwire doctor` checks them.
# AGENTWIRE_SECTION__KEY in the environment overrides a key, as in AGENTWIRE_SERVER__PORT=9000.

server:
  # Loopback is served as plain HTTP. Any other address gets TLS, self-signed unless `tls` says otherwise.
  host: $HOST
  port: $PORT
  # Where people reach the server, if not at that address.
  $PUBLIC_URL

# A certificate that phones trust, which push notifications need. Give either the files or an ACME contact.
# tls:
#   cert_file: /etc/agentwire/fullchain.pem
#   key_file: /etc/agentwire/key.pem
#   acme: {email: ops@example.com}

agent:
  # Starts unless a request, a project or a user's preferences name another. `auto` is the first that is installed.
  type: $TYPE
  # A command line of your own, with the placeholders {name} {path} {model} {session_id}.
  # command: "claude --model {model}"
  # Every agent has a section like this one.
  $SECTION:
    permissions:
      # `prompted` asks before a call changes anything, `bypass` only where a rule does, and `restricted` denies.
      mode: $MODE

permissions:
  # Seconds that a tool call waits for a decision before it is denied.
  timeout: 3600
  # `false` forbids the mode `bypass` for everyone.
  allow_bypass: true

# sandbox:
#   host_ports: [11434]   # ports on this machine's loopback that agents may reach, such as a local model's
#   mounts: [/opt/go]     # toolchains, which agents see read-only

# The server that this machine's `agentwire` commands call, until `agentwire login` names one.
# portal:
#   url: https://agents.example.com
