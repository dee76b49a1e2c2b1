# Sees that a host has Python 3.11 or later, with venv. $1 is the interpreter. Only the system's own is ever installed.
python=$1
ready() { "$python" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
ready && exit 0
if [ "$python" = python3 ]; then
    [ "$(id -u)" = 0 ] && as_root= || as_root='sudo -n'
    if command -v apt-get >/dev/null; then
        $as_root apt-get update -qq && $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq python3 python3-venv
    elif command -v dnf >/dev/null; then
        $as_root dnf install -qy python3
    fi </dev/null >&2
fi
ready && exit 0
echo "$python is not Python 3.11 or later with venv: install that, or name it as \`python\` in conf/hosts.toml" >&2
exit 1
