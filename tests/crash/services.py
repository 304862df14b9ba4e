"""Servers and a disk that belong to one test, which may therefore break them."""

import errno
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.stack import eventually, free_port


@contextmanager
def redis(port, folder, *options):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not on the PATH.")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            yield server
        finally:
            server.kill()


@contextmanager
def pgbouncer(server):
    """Pools by transaction, and takes the server's sessions in turn. Yields the URL that leads through it."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("pgbouncer is not installed.")
    port, settings = free_port(), Path(server.folder) / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user=thrice\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 4\nmin_pool_size = 4\nserver_round_robin = 1\n"
    )
    with subprocess.Popen([program, "--quiet", settings], user=server.user) as pooler:
        try:
            eventually(lambda: _listens(port), what="PgBouncer")
            yield f"postgresql://thrice@127.0.0.1:{port}/postgres"
        finally:
            pooler.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self, disk=None):
        self.disk = disk
        # Debian keeps the server's programs off the PATH.
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        if not found:
            pytest.skip("PostgreSQL's server is not installed.")
        self.programs, self.port = Path(found).parent, free_port()
        self.url = f"postgresql://thrice@127.0.0.1:{self.port}/postgres"
        # It refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="thrice-postgres-", dir=self.disk)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--username=thrice", "--auth=trust", "--encoding=UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k ''"
        self._run("pg_ctl", "start", "--log=log", "--timeout=300", f"--options={options}")

    def crash(self):
        """With no checkpoint, so that the next start has to recover from the write-ahead log."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, program, *arguments, check=True):
        command = [self.programs / program, *arguments, "--pgdata=data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=check, stdout=subprocess.DEVNULL)


@contextmanager
def small_disk(folder, megabytes=64):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]).returncode:
        pytest.skip("This user may not mount a file system.")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    try:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).total + 1))
        yield
    finally:
        (disk / "ballast").unlink()
