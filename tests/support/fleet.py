"""The `seed` processes of a cluster, each as if on a machine of its own."""

import json
import os
import select
import signal
import socket
import socketserver
import threading
import time
from contextlib import ExitStack, suppress

import msgspec
import psutil

from tests.support.folder import BIN

HEARTBEAT = 4
PASSWORD = "kept-0ut-of-sight"


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


class Machine:
    def __init__(self, words, root, env, log):
        self._log, self._tree = log, {}
        with log.open("w") as said, log.with_suffix(".out").open("w") as printed:
            self.process = psutil.Popen(words, cwd=root, env=env, stdout=printed, stderr=said, start_new_session=True)

    @property
    def said(self):
        return self._log.read_text()

    def says(self, text, times=1):
        def has_said():
            is_over = self.process.poll() is not None
            assert self.said.count(text) >= times or not is_over, self.said
            return self.said.count(text) >= times

        return eventually(has_said)

    def signal_all(self, number):
        """Parents first, or one might still report what happens to its children."""
        with suppress(psutil.NoSuchProcess):
            self._tree |= dict.fromkeys([self.process, *self.process.children(recursive=True)])
        for process in self._tree:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def interrupt(self):
        """As Ctrl-C does."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)

    def result(self, status=0):
        assert self.process.wait(150) == status, self.said + self._log.with_suffix(".out").read_text()
        return json.loads(self._log.with_suffix(".out").read_text())


class Cable(socketserver.ThreadingTCPServer):
    """Leads to a port on loopback. While it is cut nothing passes, and neither end is told."""

    daemon_threads = True

    def __init__(self, port):
        self.whole = threading.Event()
        self.whole.set()

        def relay(near, *_):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
                while (end := select.select([near, far], [], [])[0][0]) and self.whole.wait():
                    if not (data := end.recv(2**16)):
                        return
                    (far if end is near else near).sendall(data)

        super().__init__(("127.0.0.1", 0), relay)
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.whole.set()
        self.shutdown()
        self.server_close()


class Fleet(ExitStack):
    def __init__(self, folder, scratch):
        super().__init__()
        self.folder, self.scratch, self.machines = folder, scratch, []
        self._workers = {}
        postgres = folder.postgres.url.replace("seed@", f"seed:{PASSWORD}@")
        folder.write(".env", f"PG={postgres}\nREDIS={folder.redis.url}\n")
        folder.settings({"postgres": "${PG}", "redis": "${REDIS}", "heartbeat": HEARTBEAT})

    def start(self, *words, program="seed", root=None, **variables):
        log = self.scratch / f"{len(self.machines)}-{words[0]}.log"
        machine = Machine([BIN / program, *words], root or self.folder.root, self.folder.env | variables, log)
        self.machines.append(machine)
        self.callback(machine.kill)
        return machine

    def run(self, *words):
        return self.start("run", "--json", *words)

    def mount(self):
        """The same folder, at another path."""
        other = self.scratch / f"mount-{len(self.machines)}"
        other.mkdir()
        (self.folder.root / "data").mkdir(exist_ok=True)
        for path in self.folder.root.iterdir():
            (other / path.name).symlink_to(path)
        return other

    def workers(self, *names, slots=1, **variables):
        """Leaves just these up. Those that an earlier test started are used again."""
        for name, worker in list(self._workers.items()):
            if name not in names and worker.process.poll() is None:
                worker.interrupt()
            if worker.process.poll() is not None:
                del self._workers[name]
        for name in set(names) - self._workers.keys():
            self._workers[name] = self.start(
                "worker", "--slots", str(slots), "--name", name, root=self.mount(), **variables
            )
        for name in names:
            self._workers[name].says("has joined")
        return [self._workers[name] for name in names]

    def status(self):
        """What `seed status --json` has under `cluster`."""
        from seed_assets.orchestration.cluster.standing import standing

        return msgspec.to_builtins(standing(self.folder.place))
