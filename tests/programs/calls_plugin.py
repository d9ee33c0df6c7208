"""Makes one mistake from two places, through the plug-in that it is given."""

import ctypes
import sys
import threading

plugin = ctypes.CDLL(sys.argv[1])


def lancé(threads):
    plugin.plugin_launch(threads)  # the call


def batches():
    yield lancé(2000)  # in a generator


for threads in [32] * 300 + [2000]:
    lancé(threads)  # in the loop
worker = threading.Thread(target=lambda: list(batches()))
worker.start()
worker.join()
