# Sourced by the other scripts: installs what is missing, and builds.
# HL_BUILD_DIR names the build folder; HL_CMAKE_ARGS adds options, such as -DHL_WITH_CUDA=OFF.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -ms "${HL_BUILD_DIR:-$root/build}")
build_packages=(ninja-build libdlpack-dev librandom123-dev libhwy-dev libgflags-dev
  zlib1g-dev opencl-clhpp-headers)
opencl_packages=(ocl-icd-opencl-dev pocl-opencl-icd)
mpi_packages=(libopenmpi-dev openmpi-bin)

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu. Going on as if these were installed: $*" >&2
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing missing packages: ${missing[*]}" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
}

# need_python_packages NAME REQUIREMENT...: sets $venv to an environment that has them.
need_python_packages() {
  venv=$build/venv-$1
  shift
  [[ $(cat "$venv/requirements" 2>/dev/null) != "$*" ]] || return 0
  need_packages python3-venv
  echo "Installing Python packages into $venv: $*" >&2
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
  echo "$*" >"$venv/requirements"
}

configure() {
  local generator=(-G Ninja) extra
  [[ ! -e $build/CMakeCache.txt ]] || generator=()
  read -ra extra <<<"${HL_CMAKE_ARGS:-}"
  cmake -S "$root" -B "$build" "${generator[@]}" "$@" "${extra[@]}" >&2
}

build_targets() {
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}

# run_on_fashion_mnist PROGRAM ARGUMENT...: builds it, and gets the data unless an argument names some.
run_on_fashion_mnist() {
  local program=$1 data=(dataset-fashion-mnist)
  shift
  [[ " $*" != *-data[_-]dir* ]] || data=()
  need_packages "${build_packages[@]}" "${data[@]}"
  configure -DHL_BUILD_TESTS=OFF
  build_targets "$program"
  exec "$build/bin/$program" "$@"
}
