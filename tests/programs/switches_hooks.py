"""Launches once with cuvet's hooks in, 10 times with them out and 100 times with them back, through a plug-in.

It prints the names of the functions that it switched.
"""

import ctypes
import sys

from hook_switch import find_pointers, switch

plugin = ctypes.CDLL(sys.argv[1])
plugin.plugin_launch(32)
pointers = find_pointers()
for hooked, launches in ((False, 10), (True, 100)):
    switch(pointers, hooked)
    for _ in range(launches):
        plugin.plugin_launch(32)
print(*{pointer.name for pointer in pointers})
