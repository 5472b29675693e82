"""The programs of tests/advice_workloads: each with one flaw, and its mended twin."""

from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "advice_workloads/flaws.cpp"
# These depend on what else the machine does, and not on the program.
OF_THE_MACHINE = ("cpu-starvation", "cpu-limit")


@dataclass(frozen=True)
class Flaw:
    kind: str
    build: str
    name: str
    twin_build: str = "tuned"
    has_mended_source: bool = True
    rounds: int = 0  # Only a counting run can find it, so its work is fixed.

    @property
    def twin(self) -> str:
        return f"{self.name}-mended" if self.has_mended_source else self.name

    @property
    def twin_rounds(self) -> int:
        """It is faster, and what both spend on starting must stay a small share."""
        return self.rounds * {"pieces": 5, "stream": 12}.get(self.name, 1)

    @property
    def lines(self) -> list[str]:
        lines = SOURCE.read_text().splitlines()
        marked = [number for number, line in enumerate(lines, 1) if line.endswith(f"flaw: {self.name}")]
        # What is said of a whole function has the line of its head.
        return [f"flaws.cpp:{number - (self.kind == 'unoptimised-code')}" for number in marked]

    def __str__(self) -> str:
        return f"{self.name}-{self.build}"


SAMPLED = [
    Flaw("scalar-loop", "scalar", "axpy", has_mended_source=False),
    Flaw("scalar-loop", "sse", "dot", has_mended_source=False),
    Flaw("narrow-vectors", "sse", "axpy", has_mended_source=False),
    Flaw("unoptimised-code", "plain", "axpy", has_mended_source=False),
    Flaw("division", "scalar", "divide", has_mended_source=False),
    Flaw("division", "tuned", "modulo"),
    Flaw("strided-loop", "scalar", "columns"),
    Flaw("allocation", "tuned", "allocate"),
    Flaw("copying", "tuned", "shift"),
    Flaw("string-length", "tuned", "scan"),
    Flaw("exceptions", "tuned", "fail"),
    Flaw("page-faults", "tuned", "touch"),
    Flaw("tiny-system-calls", "tuned", "receive"),
]
COUNTED = [
    Flaw("tiny-function", "tuned", "call", rounds=250_000),
    Flaw("short-vector-loop", "tuned", "pieces", rounds=1_000_000),
    Flaw("memory-bound-loop", "tuned", "stream", rounds=10),
]


def findings(report: dict) -> list[dict]:
    return [row for row in report["rows"] if row["kind"] not in OF_THE_MACHINE]
