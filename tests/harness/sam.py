"""The real `sam build` and `sam deploy`."""

import json
import shlex
import shutil
import time
from pathlib import Path

from harness.names import FUNCTIONS, ROOT, binary, tool
from harness.processes import Environment, Outcome, run


def unpack(bundle: Path, directory: Path) -> None:
    """Puts the files of a release's deploy bundle straight into `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    run(["tar", "-xzf", bundle, "--strip-components=1"], cwd=directory).check()


def _copy_checkout(directory: Path) -> None:
    shutil.copytree(ROOT / "functions" / "build", directory / "functions" / "build")
    for function in FUNCTIONS:
        crate = directory / "functions" / function
        crate.mkdir()
        shutil.copy(ROOT / "functions" / function / "Cargo.toml", crate)
    shutil.copy(ROOT / "template.yaml", directory)


class Project:
    """A copy of what SAM reads, away from the user's own policy, settings and last build."""

    def __init__(self, directory: Path, policy: str, bundle: Path | None = None) -> None:
        """From a release's deploy bundle, or else from the checkout."""
        self.directory = directory
        if bundle:
            unpack(bundle, directory)
        else:
            _copy_checkout(directory)
        (directory / "policy.yaml").write_text(policy)
        # A recent check is the only thing that stops SAM from looking for a newer version.
        (directory / "metadata.json").write_text(json.dumps({"lastVersionCheck": time.time()}))

    def sam(self, *arguments: str, env: Environment | None = None) -> Outcome:
        offline = {"SAM_CLI_TELEMETRY": "0", "__SAM_CLI_APP_DIR": str(self.directory)}
        return run(
            [tool("sam", "sam"), *arguments], cwd=self.directory, env={**offline, **(env or {})}
        )

    def artifact(self, function: str) -> Path:
        """The directory that `sam build` filled for one function."""
        return self.directory / ".aws-sam" / "build" / f"{function.title()}Function"

    def log_to(self, function: str, log: Path) -> None:
        """Makes a built function append its output to `log`, and not give it to the emulator.

        ministack stops listening 5 ms after an invocation's latest line. On a busy machine it files
        the rest under the next invocation, which may be another test's.
        """
        bootstrap = self.artifact(function) / "bootstrap"
        bootstrap.rename(bootstrap.with_name("function"))
        bootstrap.write_text(f"#!/bin/sh\nexec ./function >>{shlex.quote(str(log))} 2>&1\n")
        bootstrap.chmod(0o755)
        log.touch()

    def debug_binaries(self) -> Path:
        """A directory for DRIFTLESS_BINARIES. Without symbols, they are far quicker to zip."""
        binaries = self.directory / "binaries"
        binaries.mkdir()
        (binaries / "driftless").symlink_to(binary("driftless"))
        for name in (f"driftless-{function}" for function in FUNCTIONS):
            run(["strip", "-o", name, binary(name)], cwd=binaries).check()
        return binaries
