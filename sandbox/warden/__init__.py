"""The process that starts, confines, watches and ends every command of one sandbox.

It has one thread, so it can fork safely, and it outlives the host just long enough to clean up.
Under Docker it runs on the image's interpreter: keep it to the standard library of Python 3.9.
"""

# In the order in which they import one another.
MODULES = (
    "frames",
    "kernel",
    "landlock",
    "syscalls",
    "seccomp",
    "referrals",
    "namespaces",
    "watch",
    "confine",
    "server",
)
