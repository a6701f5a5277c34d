"""Prints the seconds until the REPL's prompt, and the share of a core that it uses when idle after a measurement."""

import os
import pathlib
import pty
import statistics
import sys
import time

WORK = b'b = gpu.zeros("int", 9) return gpu.bench(function() b:fill(1) end)\n'


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        seen += os.read(terminal, 4096)


def start():
    began = time.perf_counter()
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(sys.argv[1], sys.argv[1:])
    read_until(terminal, b"> ")
    return pid, terminal, time.perf_counter() - began


def stop(pid, terminal):
    os.write(terminal, b"os.exit()\n")
    os.waitpid(pid, 0)
    os.close(terminal)


def cpu_seconds(pid):
    """Of the process and all below it."""
    tasks = list(pathlib.Path(f"/proc/{pid}/task").iterdir())
    own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9
    return own + sum(cpu_seconds(child) for task in tasks for child in (task / "children").read_text().split())


def main():
    prompts = []
    for _ in range(9):
        pid, terminal, seconds = start()
        prompts.append(seconds)
        stop(pid, terminal)
    pid, terminal, _ = start()
    os.write(terminal, WORK)
    read_until(terminal, b"samples")
    time.sleep(1)
    before = cpu_seconds(pid)
    time.sleep(2)
    print(statistics.median(prompts), (cpu_seconds(pid) - before) / 2)
    stop(pid, terminal)


main()
