#!/bin/sh
# Installs those of the named Debian packages that are missing. A program counts as present
# however it was installed, so on other systems this only says what to add.
set -eu

present() {
    case $1 in
        postgresql) command -v initdb || ls /usr/lib/postgresql/*/bin/initdb ;;
        pgbouncer) command -v pgbouncer || ls /usr/sbin/pgbouncer ;;
        prometheus) command -v promtool ;;
        tesseract-ocr) command -v tesseract ;;
        libreoffice-*) ls "/usr/lib/libreoffice/program/s${1#*-}" ||
            { ! command -v dpkg && command -v soffice; } ;;
        openssh-client) command -v ssh ;;
        mediawiki) ls /usr/share/mediawiki/index.php ;;
        php-cli) command -v php ;;
        php-sqlite3) php -m | grep sqlite3 ;;
        fonts-*) ! command -v dpkg || dpkg -s "$1" ;;
        postgresql-doc-*) ls "/usr/share/doc/$1/html/index.html" ;;
        *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

for package; do
    shift
    present "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

as_root=
[ "$(id -u)" -eq 0 ] || as_root=sudo
if ! command -v apt-get >/dev/null || ! command -v "${as_root:-env}" >/dev/null; then
    echo "Missing, and apt-get cannot be run as root here: $*" >&2
    echo "Install these Debian packages, or your system's equivalents, and try again." >&2
    exit 1
fi

echo "Installing $*. The tests start their own servers: you can disable any that Debian starts."
$as_root apt-get update -qq
# Slim systems tell dpkg to skip /usr/share/doc, where the manual that a test crawls lives.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    --reinstall -o 'Dpkg::Options::=--path-include=/usr/share/doc/postgresql-doc-*' "$@"
