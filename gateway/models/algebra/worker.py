"""The child process of `algebra`: each line of input is a pair of formulas, and each line of output an answer."""

import contextlib
import faulthandler
import json
import sys
from typing import NoReturn

_MAX_MEMORY_BYTES = 1 << 30
_ORPHAN_TIMEOUT_S = 5


def _refuse(*_: object, **__: object) -> NoReturn:
    raise ValueError("text is never evaluated")


def main() -> None:
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))

    from sympy.parsing import sympy_parser

    from gateway.models.algebra.rules import compare

    # The first simplification imports more of sympy, which is slow and evaluates strings of sympy's own.
    compare("x(x+1)", "x^{2}+x")
    # sympy hands any string that it is given to `eval`, always through this function.
    sympy_parser.eval_expr = _refuse
    print("ready", flush=True)
    for line in sys.stdin:
        # The input ends when the parent does, but a busy process would not notice. This timer needs no GIL.
        faulthandler.dump_traceback_later(_ORPHAN_TIMEOUT_S, exit=True)
        try:
            answer = compare(*json.loads(line))
        except Exception:  # The parser raises a bare Exception, and sympy nearly anything.
            answer = None
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
