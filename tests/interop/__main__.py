"""Runs Driftless beside other tools, on the emulators."""

import argparse
import sys
from pathlib import Path

from harness import Sandbox
from harness.checks import Checks
from interop import controls, terraform


def main() -> int:
    parser = argparse.ArgumentParser(prog="make interop ARGS=", description=__doc__)
    parser.add_argument("--tofu", type=Path, required=True, help="where OpenTofu is installed")
    parser.add_argument("--record", action="store_true", help="keep the plans for `make test`")
    parser.add_argument("--only", choices=["terraform", "controls"], help="default: both")
    arguments = parser.parse_args()
    checks = Checks()
    with Sandbox.start() as sandbox:
        if arguments.only != "controls":
            terraform.run(sandbox, arguments.tofu, checks, is_recording=arguments.record)
            sandbox.reset()
        if arguments.only != "terraform":
            controls.run(sandbox, checks)
    return 1 if checks.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
