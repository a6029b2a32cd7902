#!/bin/sh
# Adds to .env a random value for each secret of docker-compose.yml that it lacks.
set -eu

umask 077
touch .env
chmod go= .env
[ -z "$(tail -c 1 .env)" ] || echo >>.env
for name in POSTGRES_PASSWORD QDRANT_API_KEY QDRANT_READ_ONLY_API_KEY; do
    grep -Eq "^[[:space:]]*(export )?$name *= *[^[:space:]]" .env ||
        echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done
