"""Runs inside the sandbox: speaks to the proxy byte by byte, as ordinary clients will not."""

import os
import socket
import ssl
import sys

PROXY = ("127.0.0.1", int(os.environ["http_proxy"].rsplit(":", 1)[1]))


def rest(connection):
    return b"".join(iter(lambda: connection.recv(65536), b"")).decode("latin-1")


def exchange(text):
    """Sends it all, and returns all that comes back."""
    with socket.create_connection(PROXY, 60) as connection:
        connection.sendall(text.encode("latin-1"))
        connection.shutdown(socket.SHUT_WR)
        return rest(connection)


def tunnel(target):
    connection = socket.create_connection(PROXY, 60)
    connection.sendall(f"CONNECT {target} HTTP/1.1\r\n\r\n".encode())
    answer = b""
    while not answer.endswith(b"\r\n\r\n"):
        answer += connection.recv(1) or sys.exit(answer)
    assert answer.startswith(b"HTTP/1.1 200"), answer
    return connection


def client_hello(name, record_size):
    """A real ClientHello, cut into records of this size."""
    sent = ssl.MemoryBIO()
    try:
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, False, name).do_handshake()
    except ssl.SSLWantReadError:
        pass
    message = sent.read()[5:]
    pieces = [message[at:at + record_size] for at in range(0, len(message), record_size)]
    return b"".join(b"\x16\x03\x01" + len(piece).to_bytes(2, "big") + piece for piece in pieces)
