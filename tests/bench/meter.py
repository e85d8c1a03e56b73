"""What one process costs, by the kernel's own account of it.

A child's peak memory starts at its parent's, and ours is large. So a shell forks the process and
exits, and we adopt it:

1. The shell forks. The fork waits at a gate, so that it cannot end while it is still the shell's.
2. The shell prints the fork's id and exits. As the nearest subreaper, we become its parent.
3. We open the gate, it becomes the command, and `wait4` gives us its usage.
"""

import ctypes
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.processes import Command, Environment, Outcome

_PR_SET_CHILD_SUBREAPER = 36
_LAUNCH = 'exec 3<&0; { read -r _ <&3; exec "$@" 3<&-; } >stdout 2>stderr & echo $!'


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    """User and system time, with that of the children that it waited for."""
    peak_mib: float
    """The resident set of the largest single process."""


@dataclass
class Metered:
    _pid: int
    _directory: Path
    _is_reaped: bool = False

    @classmethod
    @contextmanager
    def start(cls, command: Command, directory: Path, env: Environment) -> Iterator[Self]:
        if ctypes.CDLL(None, use_errno=True).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
            raise OSError(ctypes.get_errno(), "cannot adopt processes")
        with subprocess.Popen(
            ["sh", "-c", _LAUNCH, "sh", *command],
            cwd=directory,
            env={**os.environ, **env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        ) as shell:
            assert shell.stdout is not None
            process = cls(int(shell.stdout.readline()), directory)
            shell.wait()
        # Leaving that block closed the shell's input, which is the gate.
        try:
            yield process
        finally:
            if not process._is_reaped:
                os.killpg(shell.pid, signal.SIGKILL)
                process.wait()

    def has_ended(self) -> bool:
        return os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def wait(self) -> tuple[Outcome, Cost]:
        _, status, usage = os.wait4(self._pid, 0)
        self._is_reaped = True
        stdout, stderr = ((self._directory / name).read_text() for name in ("stdout", "stderr"))
        cost = Cost((usage.ru_utime + usage.ru_stime) * 1000, usage.ru_maxrss / 1024)
        return Outcome(os.waitstatus_to_exitcode(status), stdout, stderr), cost

    def kill(self) -> tuple[Outcome, Cost]:
        os.kill(self._pid, signal.SIGKILL)
        return self.wait()
