#!/bin/bash
# Install or upgrade plotcam on 64-bit Raspberry Pi OS or Debian. Running it again is safe: it never
# touches readings, frames or a config.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
usage: sudo deploy/install.sh ROLE [--login FOLDER] [--root DIR]

  camera          the daemon, for a Pi that stays on
  camera-once     one slot at each boot, for a Pi on a power timer
  hub             the field hub

  --login FOLDER  the broker login that 'deploy/broker.sh' wrote for this machine
  --root DIR      install under DIR, and neither install Debian packages nor start anything
END
}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

parse_options() {
    role="" login="" root=""
    while (($#)); do
        case $1 in
        camera | camera-once | hub) role=$1 ;;
        --login) login=${2:?--login needs a folder} && shift ;;
        --root) root=$(realpath -e -- "${2:?--root needs a folder}") && shift ;;
        -h | --help) usage && exit ;;
        *) fail "unknown argument '$1'; see --help" ;;
        esac
        shift
    done
    case $role in
    camera) unit=plotcam.service other_unit=plotcam-once.timer ;;
    camera-once) unit=plotcam-once.timer other_unit=plotcam.service ;;
    hub) unit=plotcam-hub.service other_unit="" ;;
    *) fail "name a role: camera, camera-once or hub" ;;
    esac
    kind=${role%-once}
    venv=$root/opt/plotcam/$kind
    settings=$root/etc/plotcam
    [[ $kind == camera ]] || settings+=-hub
}

check_machine() {
    ((EUID == 0)) || fail "run this as root, with sudo"
    [[ $(getconf LONG_BIT) == 64 ]] || fail "this needs a 64-bit OS: onnxruntime has no 32-bit build"
    codename=$(sed -n 's/^VERSION_CODENAME=//p' "$root/etc/os-release")
    constraints=$project/deploy/constraints/$codename.txt
    [[ -f $constraints ]] || fail "this OS is '$codename', and only bookworm and trixie are supported"
    for file in ${login:+ca.crt mqtt-password}; do
        [[ -f $login/$file ]] || fail "$login is not a login from broker.sh: it has no $file"
    done
}

install_debian_packages() {
    local packages=(python3-venv)
    if [[ $kind == camera && -e /etc/rpi-issue ]]; then
        packages+=(python3-picamera2)
    fi
    if ! dpkg --status "${packages[@]}" &>/dev/null; then
        apt-get update
        apt-get install --yes --no-install-recommends "${packages[@]}"
    fi
}

build_package() {
    local shared=()
    [[ $kind == hub ]] || shared=(--system-site-packages) # for Debian's picamera2
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "${shared[@]}" "$venv"
    "$venv/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch" "$project"
    wheel=$(echo "$scratch"/plotcam-*.whl)
}

install_package() {
    if [[ $kind == hub ]]; then
        "$venv/bin/pip" install --quiet "${wheel}[hub]"
    else
        "$venv/bin/pip" install --quiet --constraint "$constraints" "$wheel"
    fi
    # pip passes over a wheel whose version it already has, whatever changed inside.
    "$venv/bin/pip" install --quiet --force-reinstall --no-deps "$wheel"
    "$venv/bin/python" -P -c 'from plotcam.wilt import WiltModel; WiltModel.load()'
    mkdir -p "$root/usr/local/bin"
    ln -sfn "${venv#"$root"}/bin/plotcam" "$root/usr/local/bin/plotcam"
}

install_users_and_folders() {
    install -D -m 644 "$project/systemd/sysusers.conf" "$root/etc/sysusers.d/plotcam.conf"
    install -D -m 644 "$project/systemd/tmpfiles.conf" "$root/etc/tmpfiles.d/plotcam.conf"
    systemd-sysusers ${root:+"--root=$root"} plotcam.conf
    systemd-tmpfiles ${root:+"--root=$root"} --create plotcam.conf
    if [[ $kind == hub && ! -e $settings/hub.env ]]; then
        install -m 644 "$project/systemd/hub.env" "$settings"
    fi
    if [[ $login ]]; then
        install -m 644 "$login/ca.crt" "$settings"
        cat "$login/mqtt-password" >"$settings/mqtt-password" # keeps the file's owner and mode
    fi
}

install_units() {
    local folder=$root/etc/systemd/system
    install -D -m 644 -t "$folder" "$project"/systemd/*.service "$project"/systemd/*.timer
    [[ $kind == hub ]] || install -m 755 "$project/systemd/power-off.sh" "$venv/bin"
    [[ -z $other_unit ]] || systemctl ${root:+"--root=$root"} --quiet disable "$other_unit"
    systemctl ${root:+"--root=$root"} --quiet enable "$unit"
}

keep_journal() {
    install -D -m 644 "$project/systemd/journald.conf" \
        "$root/etc/systemd/journald.conf.d/90-plotcam.conf"
    [[ $root ]] || { systemctl restart systemd-journald && journalctl --flush; }
}

start_service() {
    systemctl daemon-reload
    [[ -z $other_unit ]] || systemctl stop "$other_unit"
    # Starting the timer now could power the Pi off under whoever is setting it up.
    [[ $role == camera-once ]] || systemctl restart "$unit"
    sync
}

project=$(dirname "$(dirname "$(realpath "$0")")")
parse_options "$@"
check_machine
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

[[ $root ]] || install_debian_packages
build_package
install_package
install_users_and_folders
install_units
[[ $kind == hub && ! -e $root/etc/rpi-issue ]] || keep_journal
[[ $root ]] || start_service

echo "Installed $("$venv/bin/plotcam" --version) as a $role."
if [[ $kind == camera && ! -e $settings/camera.toml ]]; then
    echo "It starts once it has a config: sudo plotcam init --config /etc/plotcam/camera.toml" \
        "--data-dir /var/lib/plotcam"
fi
