#!/bin/bash
# Run after each slot of a camera-once Pi: power it off, or log why it stays awake.
# The tests give a folder that stands for /.
set -u
root=${1-}

# From systemd 256 a lingering user's manager has a session too, so the class must be asked for.
first_login() {
    local session facts
    for session in $(loginctl list-sessions --no-legend | awk '{print $1}'); do
        facts=$(loginctl show-session "$session" -p Class -p State -p Name)
        if grep -qxE 'Class=user(-early|-light|-early-light)?' <<<"$facts" &&
            ! grep -qx 'State=closing' <<<"$facts"; then
            sed -n 's/^Name=//p' <<<"$facts"
            return
        fi
    done
}

reason_to_stay_awake() {
    local user
    if ! grep -qs . "$root/sys/class/rtc/rtc0/wakealarm"; then
        echo "no wake alarm is set"
    elif [[ -e $root/boot/firmware/stay-awake ]]; then
        echo "the boot partition has a file named stay-awake"
    elif [[ -e $root/var/lib/plotcam/stay-awake ]]; then
        echo "the hub has set stay_awake_h"
    elif user=$(first_login) && [[ $user ]]; then
        echo "$user is logged in"
    fi
}

reason=$(reason_to_stay_awake)
if [[ $reason ]]; then
    echo "staying awake: $reason"
    journalctl --sync # a timer may cut the power without warning
else
    echo "powering off until the wake alarm"
    systemctl --no-block poweroff
fi
