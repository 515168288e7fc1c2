# shellcheck shell=bash
# What the tests and checks need besides Rust, and how it is installed. For Debian.

PACKAGES=(asciinema bubblewrap chromium dash fish fonts-dejavu-core git htop iproute2 less nftables openssh-client openssh-server procps python3-venv tcsh tmux vim zsh)
AGENTS=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 opencode-ai@1.19.5 @google/gemini-cli@0.72.0)
CROSS_RUST=1.96.0
CROSS_TARGETS=(aarch64-apple-darwin x86_64-pc-windows-msvc)
export JANUS_TEST_TOOLS=${JANUS_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/janus-test}

install_packages() {
    local wanted=("${PACKAGES[@]}") missing=() sudo=() package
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
    if [ "$(cat "$tools/agents/versions" 2>/dev/null)" != "${AGENTS[*]}" ]; then
        mkdir -p "$tools/agents"
        npm install --prefix "$tools/agents" --ignore-scripts --no-audit --no-fund "${AGENTS[@]}"
        echo "${AGENTS[*]}" >"$tools/agents/versions"
    fi
    arch=$(node -p process.arch)
    mkdir -p "$tools/bin"
    ln -sf "$(node -p process.execPath)" "$tools/bin/node"
    ln -sf "$modules/@anthropic-ai/claude-code-linux-$arch/claude" "$modules/opencode-linux-$arch/bin/opencode" \
        "$modules/.bin/codex" "$modules/.bin/gemini" "$tools/bin/"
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
