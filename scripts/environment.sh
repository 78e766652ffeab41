# Sourced by the other scripts: installs what they need into the checkout, and only when it is missing.
# Progress goes to stderr, so that stdout carries only the command's own output.
set -euo pipefail

checkout=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
venv=$checkout/.venv

fail() {
    printf 'error: %s\n' "$@" >&2
    exit 1
}

# Installs those of the Debian packages that are missing, or says which they are and fails.
install_system_packages() {
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
        echo "note: not installing these Debian packages, which takes root and apt: ${missing[*]}" >&2
        return 1
    fi
    echo "Installing ${missing[*]}" >&2
    [[ -v apt_is_updated ]] || apt-get update -qq >&2
    apt_is_updated=yes
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-remove --no-install-recommends "${missing[@]}" >/dev/null
}

find_python() {
    local candidate
    for candidate in ${PYTHON:-python3 python3.{14..10} python}; do
        if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    return 1
}

# make_venv DIRECTORY: pip_install adds pip, which takes seconds.
make_venv() {
    [[ -x $1/bin/python ]] && return
    local python
    if python=$(find_python) || { install_system_packages python3-venv && python=$(find_python); }; then
        "$python" -m venv --clear --without-pip "$1"
    elif command -v uv >/dev/null; then
        uv venv --quiet --clear --seed --python '>=3.10' "$1"
    else
        fail "found no Python 3.10 or later with its venv module. Do one of these, then try again:
  name one          export PYTHON=/path/to/python3.12
  on a cluster      module load python
  Debian, Ubuntu    sudo apt-get install python3-venv
  without root      curl -LsSf https://astral.sh/uv/install.sh | sh    (uv then fetches a Python)"
    fi >&2
}

# is_current STAMP PATH...: whether nothing at or below the paths has changed since the stamp was made.
is_current() {
    [[ -e $1 && -z $(find "${@:2}" -newer "$1" -print -quit) ]]
}

# pip_install VENV STAMP ARGUMENT...
pip_install() {
    local stamp=$1/$2 bytecode=--compile
    # Most modules of NumPy and plotly are never imported. Where Python may compile the others itself, pip need not.
    [[ ${PYTHONDONTWRITEBYTECODE:-} ]] || bytecode=--no-compile
    touch "$stamp.started" # a file that changes during the build must count as newer
    [[ -x $1/bin/pip ]] || "$1/bin/python" -m ensurepip --upgrade --default-pip >/dev/null
    "$1/bin/python" -m pip install --quiet "$bytecode" --disable-pip-version-check "${@:3}" >&2
    mv "$stamp.started" "$stamp"
}

# install_requirements VENV FILE
install_requirements() {
    make_venv "$1"
    is_current "$1/requirements.stamp" "$2" && return
    echo "Installing ${2#"$checkout/"} into ${1#"$checkout/"}" >&2
    pip_install "$1" requirements.stamp --requirement "$2"
}

install_linker() {
    command -v cc >/dev/null || install_system_packages gcc libc6-dev || true # if not, the build says what to do
}

install_longpole() {
    make_venv "$venv"
    [[ -x $checkout/python/longpole/_bin/longpole-worker ]] &&
        is_current "$venv/longpole.stamp" "$checkout"/{crates,preload,Cargo.toml,Cargo.lock,pyproject.toml} \
            "$checkout/python/longpole/_process/launchers.def" && return
    install_linker
    echo "Building longpole into .venv. The first time takes a minute or two." >&2
    if ! with_rust true 2>/dev/null; then
        pip_install "$venv" rust.stamp puccinialin
        with_rust true # before two builds would both fetch it
    fi
    # cargo starts at once and shows its progress. pip does all else meanwhile, and then takes cargo's results.
    # Nothing goes through the pipe, but unlike with &, Ctrl-C reaches both.
    pip_install "$venv" longpole.stamp --editable "$checkout" | with_rust cargo build --release >&2
}

# Leaves the shell in the checkout, with the development tools on its PATH.
enter_development_environment() {
    cd "$checkout"
    install_requirements "$venv" "$checkout/requirements-dev.txt"
    export PATH=$venv/bin:$PATH
    install_linker
}

# Runs a command in the checkout with a Rust that is recent enough, fetching one if need be.
with_rust() {
    (cd "$checkout" && exec "$venv/bin/python" -m build_backend.toolchain "$@")
}
