#!/bin/sh
# Runs `crawler` for supervisor, whether or not a virtual environment was activated. It looks beside the Python
# that runs supervisord, then in the checkout's .venv, then on the PATH.
export CRAWLER_CONFIG="${CRAWLER_CONFIG:-$PWD/conf/crawler.toml}"
python=$(tr '\0' '\n' 2>/dev/null <"/proc/$PPID/cmdline" | head -n 1)
for program in "${python%/*}/crawler" .venv/bin/crawler; do
    [ -f "$program" ] && exec "$program" "$@"
done
exec crawler "$@"
