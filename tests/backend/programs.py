"""Starting llama.cpp's programs, under `exec` or plain, and talking to its server."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

EXEC = [sys.executable, "-m", "ggml_gpu", "exec"]
_reserved = []


def plain(*command, **environment):
    return subprocess.run(
        [*map(str, command)], capture_output=True, text=True, env=os.environ | environment, timeout=900
    )


def run(*arguments, **environment):
    return plain(*EXEC, *arguments, **environment)


def free_port():
    """It stays bound, so that the system gives it to no other test or connection. A server can still listen on it."""
    _reserved.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


@contextmanager
def serving(log, ready, *command):
    with log.open("w") as file:
        server = subprocess.Popen([*map(str, command)], stdout=file, stderr=file, process_group=0)
    try:
        while True:
            assert server.poll() is None, log.read_text()
            with suppress(OSError):
                ready().close()
                break
            time.sleep(0.1)
        yield server
    finally:
        server.terminate()
        try:
            server.wait(60)
        except subprocess.TimeoutExpired:
            os.killpg(server.pid, signal.SIGKILL)  # with the program under `exec`
            server.wait()


def rpc_server(programs, log, port, *options):
    command = (*EXEC, *options, "--", programs / "ggml-rpc-server", "--port", port, "--threads", 1)
    return serving(log, lambda: socket.create_connection(("127.0.0.1", port)), *command)


class Server:
    def __init__(self, port):
        self._port, self._opener = port, urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def open(self, path, content=None):
        return self._opener.open(f"http://127.0.0.1:{self._port}/{path}", content and json.dumps(content).encode())

    def ask(self, path, content=None):
        with self.open(path, content) as response:
            return json.load(response)

    def complete(self, prompt, tokens=6, **more):
        """Each step's 20 likeliest tokens with their log-probabilities, which JSON carries exactly."""
        request = {"prompt": prompt, "n_predict": tokens, "temperature": 0, "n_probs": 20, "ignore_eos": True}
        steps = self.ask("completion", request | more)["completion_probabilities"]
        found = [(choice["id"], choice["logprob"]) for step in steps for choice in step["top_logprobs"]]
        assert len(found) >= 20
        return found


@contextmanager
def llama_server(log, *command):
    """It must end well."""
    client = Server(port := free_port())
    with serving(log, lambda: client.open("health"), *command, "--port", port) as process:
        yield client
        # Its signal handler locks the task queue, and so deadlocks if it interrupts the main loop, which runs on for
        # a moment after the last answer. This request goes through that queue.
        client.ask("slots")
        time.sleep(0.2)
    assert process.returncode == 0, log.read_text()
