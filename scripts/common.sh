# shellcheck shell=bash
# What the scripts share: installing what is missing, and building under build/.

set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

export PATH="$PATH:$PWD/.tools/bin"
export PYTHONPATH="$PWD/examples"
JOBS=$(nproc)
# A make that called the script must not pass its variables and job server to the builds here.
unset MAKEFLAGS MAKELEVEL MFLAGS

BUILD_PACKAGES=(
    autoconf automake gcc libc6-dev make pkgconf protobuf-c-compiler
    libcjson-dev libcurl4-openssl-dev libevent-dev libnghttp2-dev libpcre2-dev libprotobuf-c-dev
    libsnappy-dev libssl-dev libxxhash-dev libyaml-dev zlib1g-dev
)

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "$(basename "$0"): $*"
    exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        say "$output"
        return 1
    }
}

apt_as_root() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=120 "$@")
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "run as root, or install sudo, for: apt-get $*"
        command=(sudo "${command[@]}")
    fi
    quietly "${command[@]}"
}

update_package_lists() {
    [[ -v lists_are_current ]] || apt_as_root update
    lists_are_current=yes
}

need_packages() {
    local package missing=()
    for package; do
        dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "Installing ${missing[*]}"
    update_package_lists
    apt_as_root install --yes --no-install-recommends "${missing[@]}"
}

# need_server PACKAGE PROGRAM...: takes the programs that are not on PATH out of the package.
# Installing it would start a system service.
need_server() {
    local package=$1 program missing=() folder libraries
    for program in "${@:2}"; do
        command -v "$program" >/dev/null || missing+=("$program")
    done
    ((${#missing[@]} > 0)) || return 0
    say "Unpacking ${missing[*]} into .tools/"
    update_package_lists
    mkdir -p .tools/bin
    folder=$(mktemp -d .tools/unpack.XXXXXX)
    (cd "$folder" && quietly apt-get download "$package" && dpkg -x ./*.deb .)
    # Its shared libraries only: the rest serves the system service and the web pages.
    mapfile -t libraries < <(dpkg-deb --field "$folder"/*.deb Depends | tr , '\n' |
        awk '$1 ~ /^z?lib/ && $1 !~ /^libjs-/ { print $1 }')
    need_packages "${libraries[@]}"
    for program in "${missing[@]}"; do
        mv "$folder"/usr/*bin/"$program" .tools/bin/
    done
    rm -r "$folder"
}

# Fills build/source with links to the sources alone. A tree that somebody has configured in
# place cannot serve other builds: configure refuses, and make would pick up its objects.
link_sources() {
    mkdir -p build/source
    find build/source -xtype l -delete
    find "$PWD" -mindepth 1 \
        \( -name '.*' -o -name __pycache__ -o -path "$PWD/build" -o -name build-aux \
        -o -name autom4te.cache \) -prune -o -type f \
        ! -name '*.[ao]' ! -name '*.pb-c.[ch]' ! -name page_files.c ! -name '*_test' \
        ! -name '*.log' ! -name '*.trs' ! -name '*~' ! -name Makefile ! -name Makefile.in \
        ! -name aclocal.m4 ! -name configure ! -name config.status ! -path "$PWD/freshet" \
        ! -name freshet.1 -printf '%P\n' |
        while read -r file; do
            [[ -L build/source/$file ]] && continue
            mkdir -p "build/source/$(dirname "$file")"
            ln -sfr "$file" "build/source/$file"
        done
    [[ -f build/source/Makefile.in ]] || quietly autoreconf --install build/source
}

# configure_build NAME OPTION...: prepares build/NAME, unless it has these options already.
configure_build() {
    local folder=build/$1 options=("${@:2}")
    need_packages "${BUILD_PACKAGES[@]}"
    link_sources
    [[ -f $folder/options && $(<"$folder/options") == "${options[*]}" ]] && return
    rm -rf "$folder"
    mkdir "$folder"
    (cd "$folder" && quietly ../source/configure "${options[@]}")
    echo "${options[*]}" >"$folder/options"
}

# build NAME [MAKE ARGUMENT]...
build() {
    make --silent --no-print-directory --jobs "$JOBS" --directory "build/$1" "${@:2}"
}

# Sets FRESHET to an optimized build, unless the caller has named a program.
need_release_build() {
    [[ -n ${FRESHET:-} ]] && return
    [[ -x build/release/freshet ]] || say "Building freshet"
    configure_build release
    quietly build release
    export FRESHET=$PWD/build/release/freshet
}
