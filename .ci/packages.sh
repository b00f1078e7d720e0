# need_packages PACKAGE...: install Debian packages unless they are all there already.
need_packages() {
  dpkg --status "$@" >/dev/null 2>&1 || install_packages "$@"
}

# need COMMAND PACKAGE: install a Debian package unless its command is there already.
need() {
  command -v "$1" >/dev/null || install_packages "$2"
}

install_packages() {
  local sudo=
  [ "$(id -u)" = 0 ] || sudo=sudo
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# need_conda COMMAND PACKAGE=VERSION: install a conda-forge package into .tools/, unless it is there already.
need_conda() {
  local prefix="$PWD/.tools/${2%%=*}"
  [ -x "$prefix/bin/$1" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$2"
  PATH="$PATH:$prefix/bin"
}

# What the tests of `make test` use; without one of them, its tests are skipped.
need_test_programs() {
  need redis-server redis-server
  need pg_ctlcluster postgresql
  need promtool prometheus
  need_conda helm kubernetes-helm=4.2.0
  need_conda docker-compose docker-compose=5.5.1
}
