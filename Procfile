release: node dist/cli/main.js migrate
web: node --max-semi-space-size=64 dist/cli/main.js web
worker: node --max-semi-space-size=64 dist/cli/main.js worker
scheduler: node dist/cli/main.js scheduler
verifier: node dist/cli/main.js verifier
relay: node dist/cli/main.js relay
