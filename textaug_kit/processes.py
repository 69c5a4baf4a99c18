"""Keeps a helper process from outliving the command that started it."""

import os
import signal
import threading
import time


def end_with_parent() -> None:
    """Exits soon after the parent does, however that dies, and leaves Ctrl-C to the parent."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
