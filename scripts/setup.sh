# shellcheck shell=bash
# Installs what ./dev needs: Debian or Ubuntu packages system-wide, and everything else under build/tools.

tools=$PWD/build/tools
export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1

need_packages() {
  local missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. If the build fails, install your system's: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  # One unrelated source that fails must not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
  need_packages g++ cmake ninja-build libcli11-dev libfmt-dev libzstd-dev libdw-dev libelf-dev \
    libdeflate-dev libxxhash-dev libutfcpp-dev robin-map-dev libprotozero-dev rapidjson-dev esbuild
  # Any of the packages with its headers will do.
  [[ -e /usr/include/$(uname -m)-linux-gnu/curl/curl.h ]] || need_packages libcurl4-openssl-dev
}

from_conda_forge() {
  local name=$1
  shift
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches $* for the tests." >&2 && exit 1; }
  need_packages ca-certificates
  echo "Installing $* from conda-forge" >&2
  local log
  log=$(micromamba create --yes --prefix "$tools/$name" --override-channels --channel conda-forge "$@" 2>&1) ||
    { echo "$log" >&2 && exit 1; }
}

# install_dotnet NAME MAJOR sdk|runtime: leaves the host at build/tools/NAME/dotnet.
install_dotnet() {
  local name=$1 major=$2 part=$3 only=()
  if command -v micromamba >/dev/null; then
    [[ $part == runtime ]] || only=("dotnet-aspnetcore=$major" "dotnet-runtime=$major")
    from_conda_forge "$name" "dotnet-$part=$major" "${only[@]}"
    ln -s lib/dotnet/dotnet "$tools/$name/dotnet"
  else
    need_packages curl ca-certificates libicu-dev
    [[ $part == sdk ]] || only=(--runtime dotnet)
    curl -fsSL https://dot.net/v1/dotnet-install.sh | bash -s -- --channel "$major.0" --install-dir "$tools/$name" "${only[@]}"
  fi
}

link_dotnet() { mkdir -p "$tools/$1" && ln -sf "$(readlink -f "$2")" "$tools/$1/dotnet"; }

# newest_major HOST --list-sdks|--list-runtimes
newest_major() { { "$1" "$2" 2>/dev/null || true; } | sed -nE 's/^(Microsoft.NETCore.App )?([0-9]+)\..*/\2/p' | sort -n | tail -1; }

need_sdk() {
  [[ -x $tools/sdk/dotnet ]] && return
  if [[ $(newest_major dotnet --list-sdks) -ge 8 ]]; then link_dotnet sdk "$(command -v dotnet)"; else install_dotnet sdk 10 sdk; fi
}

need_runtime() {
  [[ -x $tools/net$1/dotnet ]] && return
  if [[ $(newest_major "$tools/sdk/dotnet" --list-runtimes) == "$1" ]]; then
    link_dotnet "net$1" "$tools/sdk/dotnet"
  else
    install_dotnet "net$1" "$1" runtime
  fi
}

need_peers() {
  for peer in dotnet-trace dotnet-counters "$@"; do
    [[ -x $tools/peers/$peer ]] || "$tools/sdk/dotnet" tool install "$peer" --tool-path "$tools/peers" >/dev/null || return
  done
}

# need_node MAJOR: leaves it at build/tools/nodeMAJOR/bin/node.
need_node() { [[ -x $tools/node$1/bin/node ]] || from_conda_forge "node$1" "nodejs=$1"; }

with_node() { PATH=$PWD/node_modules/.bin:$tools/node24/bin:$PATH "$@"; }

need_node_modules() {
  need_node 24
  [[ node_modules/.package-lock.json -nt package-lock.json ]] || with_node npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
}

# Leaves Debian's Mono at build/tools/mono6.8, and conda-forge's at build/tools/mono6.12.
need_mono() {
  need_packages mono-runtime mono-mcs libmono-system-core4.0-cil
  mkdir -p "$tools/mono6.8/bin" && ln -sf /usr/bin/mono /usr/bin/mcs "$tools/mono6.8/bin"
  [[ -x $tools/mono6.12/bin/mono ]] || from_conda_forge mono6.12 mono=6.12
}

# Unpacked and not installed, because the package would start a server.
need_promtool() {
  [[ -x $tools/prometheus/usr/bin/promtool ]] && return
  mkdir -p "$tools/prometheus"
  (
    cd "$tools/prometheus" || exit
    apt-get download -qq -o "APT::Sandbox::User=$(id -un)" prometheus
    dpkg-deb --extract prometheus_*.deb .
  )
}

# GCC 12 with the headers and libraries of glibc 2.28.
need_old_glibc() {
  [[ -x $tools/gcc/bin/x86_64-conda-linux-gnu-g++ ]] || from_conda_forge gcc gxx_impl_linux-64=12 sysroot_linux-64=2.28
  # It would have all that it links look for libraries in its own folder.
  sed -i 's/-rpath [^ }]*//' "$tools"/gcc/lib/gcc/x86_64-conda-linux-gnu/*/specs
}

# Zig brings a C++ library for musl, and Debian a musl to test on.
need_musl() {
  need_packages musl-tools
  [[ -x $tools/zig/bin/zig ]] || from_conda_forge zig zig=0.15
}

need_test_tools() {
  need_packages libgtest-dev libgmock-dev clang libclang-rt-dev binutils gdb zstd zlib1g-dev libdevel-nytprof-perl \
    golang-go chromium fonts-dejavu-core python3 iproute2 protobuf-compiler openssl man-db g++-aarch64-linux-gnu qemu-user
  need_node_modules
  need_sdk
  need_mono
  need_promtool
  need_old_glibc
  # The published schema of OTLP, as its Python package holds it.
  [[ -d $tools/otlp ]] || from_conda_forge otlp opentelemetry-proto=1.45 --no-deps
  for major in 8 9 10; do need_runtime "$major"; done
  # 25 stands for a version that Sonde does not know.
  for major in 20 22 25; do need_node "$major"; done
  need_peers || echo "NuGet is out of reach, so the tests that need it will say that they were skipped." >&2
}

# The library that Roslyn compiles in the benchmark: Debian's source package of dnlib.
need_dnlib() {
  [[ -d $tools/dnlib/src ]] && return
  mkdir -p "$tools/dnlib/lists/partial"
  (
    cd "$tools/dnlib" || exit
    # The system's own mirrors. The checksum below stands in for their signatures.
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src [trusted=yes] $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' |
      sort -u >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null
      -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update 2>/dev/null || true
    "${apt[@]}" source --download-only dnlib
    echo "eb2d35a27a68ca37568659615d93cf2a544527d0ba7428a7e2852b7592362556  dnlib_2.1.orig.tar.gz" | sha256sum --check --quiet
    tar -xf dnlib_2.1.orig.tar.gz --strip-components=1
  )
}

need_bench_tools() {
  need_packages wrk golang-go chromium libmono-profiler
  need_node_modules
  need_sdk
  need_peers dotnet-gcdump
  need_dnlib
  [[ -d $tools/datadog ]] || with_node npm install --prefix "$tools/datadog" --ignore-scripts --loglevel=error @datadog/pprof@5.20.1
  [[ -x $tools/powershell/bin/pwsh ]] || from_conda_forge powershell powershell
}
