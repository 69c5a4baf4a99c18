"""Keeps a helper process from outliving the command that started it."""

import os
import signal
import threading
import time

import psutil


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def end_with_parent(parent: int) -> None:
    """Exits soon after the parent does, however that dies, and leaves Ctrl-C to the parent."""

    def watch() -> None:
        while _is_running(parent):
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
