"""Made-up input holds addresses, and none of them may be contacted.

As a module, this is the `thrice` command with no way out.
"""

import errno
import socket

from thrice.cli import main


def cut_off(replace=setattr):
    """No name is looked up and no connection is opened. A server can still listen on loopback."""
    look_up = socket.getaddrinfo

    def refuse(*_, **__):
        raise ConnectionRefusedError(errno.ECONNREFUSED, "Nothing may be contacted")

    def only_own(host, *rest, **options):
        # Waitress reads its default address, though it is handed a socket.
        return look_up(host, *rest, **options) if host in ("127.0.0.1", "0.0.0.0") else refuse()

    replace(socket, "getaddrinfo", only_own)
    for name in ("connect", "connect_ex", "sendto"):
        replace(socket.socket, name, refuse)


if __name__ == "__main__":
    cut_off()
    main()
