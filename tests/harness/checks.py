"""Says what was seen to hold, and remembers what did not."""

from dataclasses import dataclass, field


@dataclass
class Checks:
    failures: list[str] = field(default_factory=list)

    def expect(self, claim: str, found: object, expected: object, detail: str = "") -> None:
        if found == expected:
            print(f"ok      {claim}", flush=True)
        else:
            print(f"FAILED  {claim}: {found!r}, not {expected!r}\n{detail}", flush=True)
            self.failures.append(claim)
