"""A real sshd on loopback, which lets in only this user, by a key made for it."""

import getpass
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.mosquitto import free_port, is_listening, wait_until

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


@contextmanager
def running_sshd(folder):
    """Yield the variables by which Ansible reaches it."""
    port = free_port()
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
        "AuthenticationMethods": "publickey",
        "StrictModes": "no",
        "PidFile": "none",
        "Subsystem": "sftp internal-sftp",
    }
    (folder / "sshd_config").write_text("".join(f"{k} {v}\n" for k, v in options.items()))
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # it drops its privileges there
    with subprocess.Popen([SSHD, "-Dq", "-f", folder / "sshd_config"]) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_listening(port))
            assert server.poll() is None
            yield {
                "ansible_host": "127.0.0.1",
                "ansible_port": port,
                "ansible_user": getpass.getuser(),
                "ansible_become": False,
                "ansible_ssh_private_key_file": str(folder / "user"),
                "ansible_ssh_args": f"-F none -o UserKnownHostsFile={folder}/known_hosts",
                "ansible_remote_tmp": str(folder / "remote"),
                "ansible_async_dir": str(folder / "async"),
            }
        finally:
            server.terminate()
