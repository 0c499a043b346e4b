bashToolPatterns:
  - pattern: '\bterraform\s+(apply|destroy)\b'
    reason: Not from an agent
  - { pattern: "kubectl .* --context[= ]prod", ask: true }
zeroAccessPaths: ["*.pem", "~/.vault/", "secrets/**/*.{json,yaml}"]
readOnlyPaths:
  - migrations/[0-9]*.sql
noDeletePaths:
  - LICENSE
