import ast
import gc
import threading

from coderefine.source.files import parse


def test_another_thread_may_parse_while_a_collection_interrupts_this_one():
    trees = []
    other = threading.Thread(target=lambda: trees.append(ast.parse("x")))

    def interrupt(phase, details):
        if other.ident is None:
            other.start()
            other.join(0.2)

    gc.collect()
    gc.callbacks.append(interrupt)
    try:
        tree = parse("x = [1]\n" * 50_000)
    finally:
        gc.callbacks.remove(interrupt)
    other.join()
    assert (len(tree.body), len(trees)) == (50_000, 1)
