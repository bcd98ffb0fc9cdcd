# Sets RJVM_JAVA_HOME to a JDK 25, and installs one if there is none. Sourced from the top of the repository.

target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
own_jdk=$target/jdk/lib/jvm

find_jdk() {
    local javac home
    javac=$(realpath -q "$(command -v javac)" 2>/dev/null) || true
    for home in "${RJVM_JAVA_HOME:-}" "${JAVA_HOME:-}" "${javac%/bin/javac}" /usr/lib{,64}/jvm/* "$own_jdk"; do
        if [ -x "$home/bin/javac" ] && grep -qs '^JAVA_VERSION="25[."-]' "$home/release"; then
            export RJVM_JAVA_HOME=$home
            return 0
        fi
    done
    return 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# conda-forge comes first, since it needs no root and touches nothing outside the target folder.
install_jdk() {
    local conda
    echo "No JDK 25 found; installing one." >&2
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        "$conda" create -y -q -p "$target/jdk" --override-channels -c conda-forge openjdk=25 >&2 && return
    fi
    if command -v apt-get >/dev/null; then
        as_root apt-get update -q >&2 && as_root apt-get install -y -q openjdk-25-jdk-headless >&2
    elif command -v dnf >/dev/null; then
        as_root dnf install -y java-25-openjdk-devel >&2
    fi
}

if ! find_jdk; then
    install_jdk || true
    find_jdk || {
        echo "Could not get a JDK 25. Install one, or micromamba, or set RJVM_JAVA_HOME, and run this again." >&2
        exit 1
    }
    [ "$RJVM_JAVA_HOME" != "$own_jdk" ] || echo "To run rjvm yourself on this JDK: export RJVM_JAVA_HOME=$own_jdk" >&2
fi
