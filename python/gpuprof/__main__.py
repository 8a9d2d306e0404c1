"""`python -m gpuprof`, and the wheel's `gpuprof` script: each becomes the bundled command."""

import os
import signal
import sys

from . import _command, _environment
from ._errors import Error


def main() -> None:
    try:
        command = _command.executable()
    except Error as error:
        print(f"gpuprof: {error}", file=sys.stderr)
        sys.exit(2)
    _environment.list_wheel_folders()
    # Python ignores these, and so would the command and any program that it runs.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
