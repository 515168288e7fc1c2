# shellcheck shell=bash
# What the tests and checks need besides Rust, and how it is installed. For Debian.

PACKAGES=(asciinema bubblewrap chromium curl dash e2fsprogs firefox-esr fish fonts-dejavu-core git git-lfs gnupg htop iproute2 less mount nftables openssh-client openssh-server procps python3-venv tcsh tmux vim zsh)
AGENTS=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5 @google/gemini-cli@0.72.0
    @github/copilot@1.0.102 @earendil-works/pi-coding-agent@1.11.0 @qwen-code/qwen-code@0.24.4)
# Three of those need a newer Node than Debian has.
AGENTS_NODE=22
# The commit of the last release, from which the upgrade tests start.
RELEASED=f28fc1e
CROSS_RUST=1.96.0
CROSS_TARGETS=(aarch64-apple-darwin x86_64-pc-windows-msvc)
export JANUS_TEST_TOOLS=${JANUS_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/janus-test}

install_packages() {
    local wanted=("${PACKAGES[@]}" "$@") missing=() sudo=() package
    command -v npm >/dev/null || wanted+=(npm)
    for package in "${wanted[@]}"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

install_node_modules() {
    [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
}

# Into a folder of their own, and without running their install scripts.
install_agents() {
    local tools=$JANUS_TEST_TOOLS modules=$JANUS_TEST_TOOLS/agents/node_modules arch
    local node=$tools/node-$AGENTS_NODE
    [ -x "$node/bin/node" ] || micromamba create -y -q -p "$node" -c conda-forge "nodejs=$AGENTS_NODE"
    if [ "$(cat "$tools/agents/versions" 2>/dev/null)" != "${AGENTS[*]}" ]; then
        mkdir -p "$tools/agents"
        PATH=$node/bin:$PATH npm install --prefix "$tools/agents" --ignore-scripts --no-audit --no-fund "${AGENTS[@]}"
        echo "${AGENTS[*]}" >"$tools/agents/versions"
    fi
    arch=$(node -p process.arch)
    mkdir -p "$tools/bin"
    ln -sf "$(node -p process.execPath)" "$tools/bin/node"
    ln -sf "$modules/@anthropic-ai/claude-code-linux-$arch/claude" "$modules/opencode-linux-$arch/bin/opencode" \
        "$modules"/.bin/{codex,gemini,copilot,pi,qwen} "$tools/bin/"
    ln -sf "$node/bin/node" "$tools/bin/newer-node"
}

# Builds `janus` into a folder of the tools, from the sources that lie in its `source`. It uses the
# dependencies that are built already.
build_another() {
    local name=$1 folder=$JANUS_TEST_TOOLS/$1 built
    built=$(realpath -m "${CARGO_TARGET_DIR:-$PWD/target}")
    # Cargo names a crate's files after its path in the workspace, and today's must not be replaced.
    mv "$folder/source/crates" "$folder/source/$name"
    sed -i "s|\"crates/|\"$name/|" "$folder/source/Cargo.toml"
    # With the whole workspace, the dependencies get the features that they were built with.
    CARGO_INCREMENTAL=0 CARGO_BUILD_BUILD_DIR=$built cargo build --locked --workspace --bin janus \
        --manifest-path "$folder/source/Cargo.toml" --target-dir "$folder/source/target"
    cp --remove-destination "$folder/source/target/debug/janus" "$folder/janus"
}

# Builds the last release from this repository's history.
install_released() {
    local folder=$JANUS_TEST_TOOLS/released
    [ "$(cat "$folder/commit" 2>/dev/null)" != "$RELEASED" ] || return 0
    if ! git cat-file -e "$RELEASED^{commit}" 2>/dev/null; then
        echo "The upgrade tests need commit $RELEASED. Run: git fetch --unshallow" >&2
        return 1
    fi
    rm -rf "$folder"
    mkdir -p "$folder/source"
    git archive "$RELEASED" | tar -x -C "$folder/source"
    build_another released
    rm -rf "$folder/source"
    echo "$RELEASED" >"$folder/commit"
}

# Builds today's sources as a later version, whose protocol and whose format for keepers are others.
# The copies keep their times, so only what has changed is built again.
install_next() {
    local source=$JANUS_TEST_TOOLS/next/source file
    rm -rf "$source"
    mkdir -p "$source"
    cp -a Cargo.toml Cargo.lock crates "$source"
    for file in crates/protocol/src/lib.rs crates/host/src/keeping/mod.rs; do
        sed -E -i 's/(const (VERSION|FORMAT): u32 = [0-9]+);/\1 + 1;/' "$source/$file"
        touch -r "$file" "$source/$file"
    done
    build_another next
}

# Puts a toolchain that can check the macOS and Windows code first on the PATH, if this one cannot.
use_cross_toolchain() {
    local prefix=$JANUS_TEST_TOOLS/cross-$CROSS_RUST target packages=("rust=$CROSS_RUST")
    if [ ! -x "$prefix/bin/cargo-clippy" ]; then
        rustup target add "${CROSS_TARGETS[@]}" 2>/dev/null && return
        for target in "${CROSS_TARGETS[@]}"; do packages+=("rust-std-$target=$CROSS_RUST"); done
        micromamba create -y -q -p "$prefix" -c conda-forge "${packages[@]}"
    fi
    PATH=$prefix/bin:$PATH
}
