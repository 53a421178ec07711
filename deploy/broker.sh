#!/bin/bash
# Set Mosquitto up for plotcam: TLS, a login for each client, and ACLs that keep it to its topics.
set -euo pipefail
umask 077

usage() {
    cat <<'END'
usage: sudo deploy/broker.sh [--root DIR] COMMAND

  setup [--listen ADDRESS] [--port N] HOST...  certificates and settings; HOST is each name or
                                               address by which clients reach this machine
  enrol FIELD CAMERA     a login for one camera
  enrol-station FIELD NAME  a login for a weather station
  enrol-hub NAME         a login for a hub
  enrol-viewer NAME      a login that only reads, as for Home Assistant
  enrol-site FIELD       a login for the bridge from that field's broker
  revoke NAME            remove a login
  list                   the logins
  url                    the address that cameras are given
  bridge FIELD HOST:PORT FOLDER  on a field's broker: bridge it to the central one, with the
                                 FOLDER that enrol-site wrote there

Each enrol command writes a folder, named after the login, with its password and the CA certificate.
With --root, everything goes under DIR, and no running broker is told.
END
}

fail() {
    echo "broker.sh: $*" >&2
    exit 1
}

check_name() {
    [[ $1 =~ ^[A-Za-z0-9][A-Za-z0-9_.-]{0,31}$ ]] ||
        fail "'$1' is not a name: use 1 to 32 letters, digits, '-', '_' or '.'"
}

check_host() {
    [[ $1 =~ ^[A-Za-z0-9:][A-Za-z0-9.:-]*$ ]] || fail "'$1' is not a host name or address"
}

check_set_up() {
    [[ -f $home/ca.crt ]] || fail "run 'broker.sh setup HOST' first"
}

# render TEMPLATE KEY=VALUE...: print a file of deploy/mosquitto with each @KEY@ filled in.
render() {
    local text pair
    text=$(<"$templates/$1")
    for pair in "${@:2}"; do
        text=${text//"@${pair%%=*}@"/"${pair#*=}"}
    done
    printf '%s\n' "$text"
}

# put FILE: replace FILE with stdin in one step, readable by the broker and no other user.
put() {
    cat >"$1.new"
    chmod 640 "$1.new"
    [[ $root ]] || chgrp mosquitto "$1.new"
    mv "$1.new" "$1"
}

tell_broker() {
    [[ $root ]] || systemctl "$1" mosquitto
}

# certify NAME SIGNING_OPTION...: NAME.crt, for a key that is made only once.
# Valid from 1970, because a Pi with no clock battery boots in the past.
certify() (
    cd "$home/authority"
    [[ -f $1.key ]] || openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$1.key"
    : >index.txt
    openssl req -new -key "$1.key" -subj "/CN=plotcam $1" -out "$1.csr"
    log=$(openssl ca -config openssl.cnf -batch -notext -rand_serial -startdate 19700101000000Z \
        -days 7300 -keyfile ca.key -extensions "$1_extensions" -in "$1.csr" -out "$1.crt" \
        "${@:2}" 2>&1) || fail "$log"
)

setup() {
    local address="" port=8883 host names="DNS:localhost,IP:127.0.0.1"
    while [[ ${1-} == --* ]]; do
        case $1 in
        --listen) address=${2:?--listen needs an address} && check_host "$address" ;;
        --port) port=${2:?--port needs a number} ;;
        *) fail "unknown option '$1'; see --help" ;;
        esac
        shift 2
    done
    [[ $port =~ ^[0-9]{1,5}$ ]] || fail "'$port' is not a port"
    (($#)) || fail "setup needs the name or address by which cameras reach this machine"
    for host; do
        check_host "$host"
        if [[ $host =~ ^[0-9.]+$|: ]]; then names+=",IP:$host"; else names+=",DNS:$host"; fi
    done
    command -v mosquitto_passwd >/dev/null || fail "install Mosquitto first: apt install mosquitto"

    install -d -m 755 "$home" "$conf_dir"
    mkdir -p "$home/authority" "$home/logins"
    render openssl.cnf "NAMES=$names" >"$home/authority/openssl.cnf"
    [[ -f $home/ca.crt ]] || certify ca -selfsign
    certify server -cert ca.crt
    for file in ca.crt server.crt server.key; do
        put "$home/$file" <"$home/authority/$file"
    done
    echo "mqtts://$1:$port" >"$home/url"
    render plotcam.conf "HOME=$home" "LISTENER=$port${address:+ $address}" |
        put "$conf_dir/plotcam.conf"
    gather_logins
    tell_broker restart
}

gather_logins() {
    find "$home/logins" -name '*.passwd' -exec cat {} + | put "$home/passwords"
    find "$home/logins" -name '*.acl' -exec cat {} + | put "$home/acl"
}

# enrol ROLE LOGIN KEY=VALUE...
enrol() {
    local login=$home/logins/$2
    check_set_up
    [[ ! -e $login.passwd ]] || fail "the login '$2' exists: revoke it first, or pick another name"
    [[ ! -e $2 ]] || fail "'$2' is in the way of the login's folder: move it"
    mkdir "$2"
    cp "$home/ca.crt" "$2"
    openssl rand -hex 24 | tr -d '\n' >"$2/mqtt-password"
    [[ -z ${SUDO_UID-} ]] || chown -R "$SUDO_UID" "$2"
    render "$1.acl" "LOGIN=$2" "${@:3}" >"$login.acl"
    # Hashed from a file, since a password among the arguments would show in ps.
    echo "$2:$(<"$2/mqtt-password")" >"$login.new"
    mosquitto_passwd -U "$login.new"
    mv "$login.new" "$login.passwd"
    gather_logins
    tell_broker reload
    echo "Wrote $2/, with the password of '$2' at $(<"$home/url")"
}

enrol_camera() {
    check_name "$1"
    check_name "$2"
    enrol camera "$2" "FIELD=$1" "DEVICE=${2//./_}"
}

revoke() {
    check_name "$1"
    [[ -e $home/logins/$1.passwd ]] || fail "there is no login '$1'"
    rm "$home/logins/$1".{passwd,acl}
    gather_logins
    tell_broker reload
}

list() {
    check_set_up
    cut -d: -f1 "$home/passwords" | sort
}

bridge() {
    check_set_up
    check_name "$1"
    check_host "$2"
    [[ $2 =~ :[0-9]+$ ]] || fail "'$2' needs a port, as in $2:8883"
    [[ -f $3/ca.crt && -f $3/mqtt-password ]] || fail "$3 is not a folder from enrol-site"
    put "$home/bridge-$1.crt" <"$3/ca.crt"
    render bridge.conf "HOME=$home" "FIELD=$1" "ADDRESS=$2" "PASSWORD=$(<"$3/mqtt-password")" |
        put "$conf_dir/plotcam_bridge_$1.conf"
    tell_broker restart
}

templates=$(dirname "$(realpath "$0")")/mosquitto
root=""
if [[ ${1-} == --root ]]; then
    root=$(realpath -e -- "${2:?--root needs a folder}")
    shift 2
fi
home=$root/etc/mosquitto/plotcam
conf_dir=$root/etc/mosquitto/conf.d

[[ ${1-} != --help && ${1-} != -h ]] || { usage && exit; }
[[ $root ]] || ((EUID == 0)) || fail "run this as root, with sudo"
case ${1-}/$# in
setup/*) setup "${@:2}" ;;
enrol/3) enrol_camera "$2" "$3" ;;
enrol-hub/2 | enrol-viewer/2) check_name "$2" && enrol "${1#enrol-}" "$2" ;;
enrol-station/3) check_name "$2" && check_name "$3" && enrol station "$3" "FIELD=$2" ;;
enrol-site/2) check_name "$2" && enrol site "$2" "FIELD=$2" ;;
revoke/2) revoke "$2" ;;
list/1) list ;;
url/1) check_set_up && cat "$home/url" ;;
bridge/4) bridge "${@:2}" ;;
*) usage >&2 && exit 2 ;;
esac
