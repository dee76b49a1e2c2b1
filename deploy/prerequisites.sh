# Prints the name of a Python 3.11 or later with venv, and if $2 is given installs one if need be. $1 is wanted.
# Only for the default, python3, are others tried: the system's own packages, and never one that is too old.
ready() { "$1" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo "$1"; }
ready "$1" && exit 0
if [ "$1" = python3 ]; then
    others='python3.14 python3.13 python3.12 python3.11'
    for python in $others; do ready "$python" && exit 0; done
fi
if [ "$1" = python3 ] && [ -n "$2" ]; then
    [ "$(id -u)" = 0 ] && as_root= || as_root='sudo -n'
    if command -v apt-get >/dev/null; then
        $as_root apt-get update -qq </dev/null >&2
        add() { $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq "$1" "$1-venv"; }
    else
        add() { $as_root dnf install -qy "$1"; }
    fi
    for python in $others; do add "$python" </dev/null >/dev/null 2>&1 && ready "$python" && exit 0; done
fi
echo "$1 is not Python 3.11 or later with venv: install that, or name it as \`python\` in conf/hosts.toml" >&2
exit 1
