"""A node's way to PostgreSQL over loopback, which can fail at a chosen moment."""

import socket
import socketserver
import threading
import time
from contextlib import suppress

_COMMIT = b"COMMIT\0"
_UPDATED = b"UPDATE 1\0"


class Wire(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]
        self.server_port = None
        """Without one, the wire hangs up on every caller."""
        self.delay = 0
        """In seconds, for each direction."""
        self._sockets = set()
        self._traps = {}
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
        self.cut()

    def cut(self):
        _hang_up(*self._sockets.copy())

    def lose_next_confirmation(self):
        """The next change to commit does so, but its node sees the connection break instead."""
        return self._set_trap(_COMMIT, _hang_up)

    def on_next_update(self, action):
        """Call `action` while the node has a transaction open that has changed a row."""
        return self._set_trap(_UPDATED, lambda client: action())

    def finish_request(self, client, _):
        if not (port := self.server_port):
            return
        with (
            suppress(OSError),
            socket.create_connection(("127.0.0.1", port)) as server,
        ):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._sockets |= {client, server}
            requests = threading.Thread(target=self._pass_on, args=[client, server], daemon=True)
            requests.start()
            self._pass_answers(server, client)
            requests.join()
            self._sockets -= {client, server}

    def _set_trap(self, answer, action):
        sprung = threading.Event()
        self._traps[answer] = (action, sprung)
        return sprung

    def _pass_answers(self, server, client):
        changed = False

        def inspect(data):
            nonlocal changed
            changed |= _UPDATED in data
            for answer in (_UPDATED, _COMMIT):
                if changed and answer in data and (trap := self._traps.pop(answer, None)):
                    action, sprung = trap
                    action(client)
                    sprung.set()
            changed &= _COMMIT not in data

        self._pass_on(server, client, inspect)

    def _pass_on(self, source, target, inspect=lambda data: None):
        with suppress(OSError):
            while data := source.recv(65536):
                if delay := self.delay:
                    time.sleep(delay)
                inspect(data)
                target.sendall(data)
        _hang_up(source, target)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
