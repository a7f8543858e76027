"""The embedded server's process: settings in on stdin, its address out on stdout.

It lives until stdin closes, which the kernel sees to however coderefine ends.
"""

import json
import os
import sys
import threading


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # llama.cpp logs to both

    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["weights"]
    params.api_keys = [settings["key"]]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.ui = False
    params.n_ctx = settings["context_tokens"]
    params.n_parallel = 1
    params.cache_ram_mib = 1024  # keeps each prompt's prefix while the others take their turn
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    server = xllamacpp.Server(params)
    print(server.listening_address, file=answer, flush=True)
    watcher.join()


def _exit_with_parent() -> None:
    while os.read(0, 1):
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
