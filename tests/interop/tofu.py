"""Runs OpenTofu on a copy of our workspace, with no registry and no update check."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.processes import Outcome, run

WORKSPACE = Path(__file__).parent / "workspace"


@dataclass(frozen=True)
class Tofu:
    prefix: Path
    directory: Path

    @classmethod
    def init(cls, prefix: Path, directory: Path) -> Self:
        """`prefix` is where conda-forge's OpenTofu and AWS provider are installed."""
        shutil.copytree(WORKSPACE, directory)
        mirror = f'filesystem_mirror {{ path = "{prefix / "plugins"}" }}'
        (directory / "tofurc").write_text(f"provider_installation {{\n{mirror}\n}}\n")
        tofu = cls(prefix, directory)
        tofu("init")
        return tofu

    def __call__(self, *arguments: str, codes: tuple[int, ...] = (0,)) -> Outcome:
        env = {
            "TF_CLI_CONFIG_FILE": str(self.directory / "tofurc"),
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "CHECKPOINT_DISABLE": "1",
        }
        command = [str(self.prefix / "bin" / "tofu"), *arguments, "-no-color"]
        outcome = run(command, cwd=self.directory, env=env)
        if outcome.code not in codes:
            raise RuntimeError(f"tofu {arguments[0]} failed:\n{outcome.stdout}{outcome.stderr}")
        return outcome

    def plan(self, *arguments: str) -> str:
        """The plan, as JSON."""
        self("plan", "-out=plan.bin", *arguments)
        return self("show", "-json", "-plan=plan.bin").stdout
