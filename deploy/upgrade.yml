# Upgrades cameras over SSH to this copy of the repository:
#
#     ansible-playbook -i cameras.txt -u pi deploy/upgrade.yml
#
# Ansible ends a play when all of a batch fails. So the first camera's failure spares the others,
# and a later camera's holds up nobody.
- name: Upgrade plotcam, on one camera and then on the rest
  hosts: all
  serial: [1, "100%"]
  gather_facts: false
  become: true
  vars:
    ansible_pipelining: true
    ansible_python_interpreter: /usr/bin/python3
    ansible_ssh_common_args: -o StrictHostKeyChecking=accept-new
    root: "" # install.sh's --root, for trying this on a scratch folder
    config: "{{ root }}/etc/plotcam/camera.toml"
    once_timer: "{{ root }}/etc/systemd/system/timers.target.wants/plotcam-once.timer"
    source: "{{ root }}/opt/plotcam/source"
    archive: "{{ playbook_dir }}/../.upgrade.tar.gz"
    poll_s: 5
    shipped: [README.md, deploy, edge, pyproject.toml, systemd, train]
    # broker.sh writes logins into the current folder, which may have been one of those.
    left_out: [--exclude=__pycache__, --exclude-tag-all=mqtt-password]

  tasks:
    - name: Find the camera's role
      ansible.builtin.shell: |
        test -e {{ config | quote }} || { echo "this is no camera: it has no config" >&2; exit 1; }
        if test -L {{ once_timer | quote }}; then echo camera-once; else echo camera; fi
      register: role
      changed_when: false

    - name: Pack the source
      ansible.builtin.command:
        argv: "{{ ['tar', 'czf', archive, '--owner=0', '--group=0'] + left_out + shipped }}"
        chdir: "{{ playbook_dir }}/.."
      delegate_to: localhost
      become: false
      run_once: true

    - name: Send it
      ansible.builtin.copy:
        src: "{{ archive }}"
        dest: "{{ source }}.tar.gz"
        mode: "644"

    - name: Install it
      ansible.builtin.shell: |
        set -e
        rm -rf {{ source | quote }} && mkdir {{ source | quote }} && cd {{ source | quote }}
        tar xzf ../source.tar.gz
        deploy/install.sh {{ role.stdout | quote }} {{ "--root " ~ root | quote if root else "" }}
      async: 3600 # so that it goes on if the Wi-Fi drops
      poll: "{{ poll_s }}"

    - name: Check the camera, the model and the broker
      ansible.builtin.command: >-
        {{ "" if root else "runuser -u plotcam --" }}
        {{ root | quote }}/opt/plotcam/camera/bin/plotcam check --config {{ config | quote }}
      environment:
        CREDENTIALS_DIRECTORY: "{{ config | dirname }}"
      changed_when: false
      register: check
      until: check.rc == 0 # the daemon may be using the camera just then
      retries: 1
      delay: "{{ poll_s }}"
