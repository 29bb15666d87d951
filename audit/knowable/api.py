"""`check` and `trace` as functions, for use in tests."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from knowable.findings import Result


class Audit(Result):
    """A result that explains itself when an assertion on it fails."""

    __slots__ = ()

    @property
    def ok(self) -> bool:
        """Whether the command would exit 0: no error, nothing unverified and no failure."""
        return self.exit_code == 0

    def assert_ok(self) -> None:
        """Raise AssertionError, with the whole report as its message, unless `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        from knowable.render import render

        return render(self, "text")

    def __repr__(self) -> str:
        found = "".join(f", {f.rule} at {f.place.path}:{f.place.line}" for f in self.findings)
        return f"<Audit {self.verdict}{found}>"


def check(*paths: str | PathLike[str]) -> Audit:
    """Read scripts, notebooks or folders for leaks without running them. By default, the current folder."""
    from knowable.checking import check_paths

    return Audit(*check_paths([Path(path) for path in paths or ["."]]))


def trace(
    script: str | PathLike[str],
    args: Sequence[str] = (),
    *,
    python: str | PathLike[str] | None = None,
    ledger: str | PathLike[str] | None = None,
) -> Audit:
    """Run a script or notebook in another process, and follow each decision back to its sources."""
    from knowable.tracing import trace as run

    interpreter, ledger_file = fspath(python) if python else None, Path(ledger) if ledger else None
    return Audit(*run(fspath(script), tuple(args), python=interpreter, ledger=ledger_file))
