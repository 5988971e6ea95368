# shellcheck shell=bash
# What every script needs: installing packages, and building. Sourcing it enters the project's root.

set -euo pipefail
shopt -s extglob
cd "$(dirname "${BASH_SOURCE[0]}")/.."

tools=${XDG_CACHE_HOME:-$HOME/.cache}/roccv

heading() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
}

die() {
    echo "$0: $1" >&2
    exit 1
}

# skip REASON: ends a check that cannot run here. CI must not pass for that.
skip() {
    [[ ${CI:-} != true ]] || die "$1"
    echo "Skipped: $1"
    exit 0
}

# debian_packages GROUP...
debian_packages() {
    awk -v groups=" $* " '/^[^#]/ && index(groups, " " $2 " ") { print $1 }' scripts/debian-packages.txt
}

# install_debian GROUP...
install_debian() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    command -v dpkg-query >/dev/null ||
        die "this script is for Debian and Ubuntu; docs/install.md shows how to build elsewhere"
    for package in $(debian_packages "$@"); do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -q
    "${as_root[@]}" apt-get install -q -y --no-install-recommends "${missing[@]}"
}

# install_amd_toolchain CLANG_VERSION: Debian's clang and HIP headers, and AMD's device libraries.
install_amd_toolchain() {
    local libraries=$tools/rocm-device-libs
    if [[ ! -f $libraries/lib/amdgcn/bitcode/ocml.bc ]]; then
        command -v micromamba >/dev/null || skip "micromamba is needed to install AMD's device libraries"
        micromamba create -q -y -p "$libraries" -c conda-forge --no-deps rocm-device-libs=6.4.3
    fi
    install_debian amd "amd-$1"
}

# conda_licenses PREFIX PACKAGE: the folder of its licence's texts.
conda_licenses() {
    jq -r --arg name "$2" 'select(.name == $name) | .extracted_package_dir + "/info/licenses"' \
        "$1"/conda-meta/*.json
}

# use_manylinux_compiler PREFIX: and only the libraries beside it.
use_manylinux_compiler() {
    export CC=$1/bin/x86_64-conda-linux-gnu-gcc CXX=$1/bin/x86_64-conda-linux-gnu-g++
    export PKG_CONFIG_LIBDIR=$1/lib/pkgconfig
}

# python_packages COLUMN
python_packages() {
    awk -v column="$1" '/^[^#]/ { print $column }' scripts/python-packages.txt
}

# Puts the reference libraries and Python tools first on PATH, installing them if their list changed.
install_python() {
    local prefix=$tools/python packages
    if ! cmp -s scripts/python-packages.txt "$prefix/roccv-packages.txt"; then
        # conda-forge is preferred for its CPU-only torch, a small fraction of the size of PyPI's.
        if command -v micromamba >/dev/null && [[ ! -f $prefix/pyvenv.cfg ]]; then
            mapfile -t packages < <(python_packages 1)
            [[ -d $prefix/conda-meta ]] || micromamba create -q -y -p "$prefix" -c conda-forge python=3.12
            micromamba install -q -y -p "$prefix" -c conda-forge "${packages[@]}"
        else
            mapfile -t packages < <(python_packages 2)
            install_debian venv
            [[ -x $prefix/bin/pip ]] || python3 -m venv "$prefix"
            "$prefix/bin/pip" install -q "${packages[@]}"
        fi
        cp scripts/python-packages.txt "$prefix/roccv-packages.txt"
    fi
    PATH=$prefix/bin:$PATH
}

# With paths made relative, a clone in another folder finds the same objects in ccache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1

# configure FOLDER [CMAKE_OPTION...]
configure() {
    ! command -v ninja >/dev/null || local -x CMAKE_GENERATOR=Ninja
    ! command -v ccache >/dev/null || local -x CMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache
    cmake -B "$@"
}

# build FOLDER [CMAKE_OPTION...]
build() {
    configure "$@"
    cmake --build "$1" --parallel "$(nproc)"
}

# build_amd_with CLANG_VERSION FOLDER [CMAKE_OPTION...]: with that clang, even where there is ROCm.
build_amd_with() {
    build "${@:2}" -DROCCV_ROCM_COMPILER=OFF -DROCCV_HIP_CLANG="$(command -v "clang++-$1")"
}

# build_for_interpreter CLANG_VERSION TARGET...: in build-amd-CLANG_VERSION.
build_for_interpreter() {
    [[ $(uname -m) == x86_64 ]] || skip "the interpreter is for x86-64"
    install_debian build library
    install_amd_toolchain "$1"
    build_amd_with "$1" "build-amd-$1" -DROCCV_WERROR=ON -DROCCV_CUDA=OFF -DROCCV_AMD_INTERPRETER=ON \
        -DROCCV_HIP_ARCHITECTURES="$(IFS=';' && echo "${*:2}")"
}

# run_ctest FOLDER
run_ctest() {
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error
}
