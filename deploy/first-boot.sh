#!/bin/bash
# Turn a stock Raspberry Pi OS into a camera, from the folder that 'plotcam provision' wrote.
#
#   first-boot.sh [--root DIR] arm   start a service that repeats 'run' until it succeeds
#   first-boot.sh [--root DIR] run   install, check, and remove the secrets from the boot partition
#
# cloud-init calls 'arm' at each boot until all is done. The power may go at any point, so every step
# can be repeated. With --root, everything goes under DIR and nothing is started.
set -euo pipefail
umask 022

arm() {
    install -D -m 755 "$payload/first-boot.sh" "$root$program"
    mkdir -p "$root/etc/systemd/system"
    cat >"$root/etc/systemd/system/$unit" <<END
[Unit]
Description=plotcam camera: first boot
RequiresMountsFor=/boot/firmware
After=NetworkManager.service cloud-config.service
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=$program run
Environment=HOME=/root DEBIAN_FRONTEND=noninteractive
Restart=on-failure
RestartSec=30

[Install]
WantedBy=multi-user.target
END
    systemctl ${root:+"--root=$root"} --quiet enable "$unit"
    # cloud-init marks each step as done before it runs, and the last boot may have been cut short.
    rm -f "$root"/var/lib/cloud/instance/sem/config_*
    [[ $root ]] || { sync && systemctl --no-block start "$unit"; }
}

# report TEXT: for whoever pulls the card. Rewriting it at each retry would put FAT at risk.
report() {
    echo "$1"
    [[ -f $log && $(<"$log") == "$1" ]] || echo "$1" >"$log"
}

fail() {
    report "Not set up yet: $1 It tries again every 30 s, and at each boot."
    exit 1
}

# shellcheck disable=SC2154 # 'choices' sets country and ssh
open_network() {
    [[ -z $country ]] || raspi-config nonint do_wifi_country "$country"
    [[ -z $ssh ]] || systemctl --quiet enable --now ssh
}

install_camera() {
    local login=()
    [[ ! -d $payload/login ]] || login=(--login "$payload/login")
    # A power cut can leave a package half installed, which neither apt nor pip would notice.
    rm -rf "$state/source" "$root/opt/plotcam/camera"
    [[ $root ]] || dpkg --configure --pending || apt-get install --fix-broken --fix-missing --yes
    mkdir "$state/source"
    tar --extract --no-same-owner --touch --file "$payload/source.tar.gz" --directory "$state/source"
    "$state/source/deploy/install.sh" "$role" "${login[@]}" ${root:+--root "$root"} ||
        fail "it could not install, most likely for want of Wi-Fi or the internet."
    # Its owner and mode, since the URL of a source may hold a password too.
    cp --preserve=mode,ownership "$settings/mqtt-password" "$staged_config"
    cat "$payload/camera.toml" >"$staged_config"
    rm -rf "$state/source"
}

# A fault found here stops nothing: a camera that runs can at least tell the hub of it.
check_camera() {
    local as_service=(runuser -u plotcam --) findings verdict="passed its check"
    [[ -z $root ]] || as_service=()
    findings=$("${as_service[@]}" env CREDENTIALS_DIRECTORY="$settings" \
        "$root/opt/plotcam/camera/bin/plotcam" check --config "$staged_config" 2>&1) ||
        verdict="FAILED its check"
    report "Set up as a $role, which $verdict:"$'\n'"$findings"
}

remove_secrets() {
    # First, or cloud-init would replace the network's settings with none at the next boot.
    [[ $root ]] || ! command -v cloud-init >/dev/null || cloud-init status --wait >/dev/null || true
    install -D -m 644 /dev/null "$root/etc/cloud/cloud-init.disabled"
    flush
    for file in "$payload"/{login/mqtt-password,camera.toml} "$boot/network-config"; do
        [[ ! -e $file ]] || shred --iterations=1 --remove "$file"
    done
    rm -rf "$payload"
}

# The units wait for their config. Any sooner, a camera-once Pi could power off in mid-install.
start_camera() {
    [[ ! -e $staged_config ]] || mv "$staged_config" "$settings/camera.toml"
    flush
    systemctl ${root:+"--root=$root"} --quiet disable "$unit"
    [[ -z $root ]] || return 0
    if [[ $role == camera ]]; then
        systemctl start plotcam.service
    else
        systemctl restart plotcam-once.timer
        systemctl --no-block start plotcam-once.service
    fi
}

flush() {
    [[ $root ]] || sync
}

# From this very folder, unless that is being removed already.
is_installed() {
    [[ -s $state/installed ]] &&
        { [[ ! -e $payload/SHA256SUMS ]] || cmp -s "$payload/SHA256SUMS" "$state/installed"; }
}

run() {
    mkdir -p "$state"
    if ! is_installed; then
        (cd "$payload" && sha256sum --check --quiet --strict SHA256SUMS) ||
            fail "the folder 'plotcam' on this card is incomplete or was edited, so copy it again."
        # shellcheck source=/dev/null
        source "$payload/choices"
        [[ $root ]] || open_network
        install_camera
        check_camera
        echo "$role" >"$state/role"
        flush
        cp "$payload/SHA256SUMS" "$state/installed"
    fi
    role=$(<"$state/role")
    remove_secrets
    start_camera
}

root=""
if [[ ${1-} == --root ]]; then
    root=$(realpath -e -- "${2:?--root needs a folder}")
    shift 2
fi
unit=plotcam-first-boot.service
program=/usr/local/sbin/plotcam-first-boot
boot=$root/boot/firmware
payload=$boot/plotcam
log=$boot/plotcam-setup.txt
state=$root/var/lib/plotcam-first-boot
settings=$root/etc/plotcam
staged_config=$settings/camera.toml.new

case ${1-} in
arm) arm ;;
run) run ;;
*) echo "usage: first-boot.sh [--root DIR] arm|run" >&2 && exit 2 ;;
esac
