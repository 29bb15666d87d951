"""One side of a change, as files that `check` can read."""

from pathlib import Path, PurePosixPath

from knowable.checking import check_paths
from knowable.findings import Result
from knowable.flows import Place
from knowable.review.git import Repository
from knowable.sources import Project
from knowable.sources.importers import users_of
from knowable.sources.walking import SUFFIXES

CONFIGURATION = ("knowable.toml", "pyproject.toml")


class Snapshot:
    """A commit's scripts and notebooks in a folder of their own, with nothing else to read and no link to follow."""

    def __init__(self, repository: Repository, commit: str, configured_by: str, folder: Path) -> None:
        self.commit = commit
        self.root = folder
        (folder / ".git").mkdir(parents=True)  # marks the project's root
        self.paths = set(repository.export(commit, _is_code, folder))
        repository.export(configured_by, lambda path: PurePosixPath(path).name in CONFIGURATION, folder)
        self.project = Project(folder)

    def users_of(self, paths: set[str]) -> set[str]:
        sources = [self.project.source(path) for path in sorted(paths & self.paths)]
        return {source.path for source in users_of(sources, self.project)}

    def check(self, paths: set[str]) -> Result:
        # The base commit is the baseline here.
        files = [self.root / path for path in sorted(paths & self.paths)]
        return check_paths(files, root=self.root, baseline=False) if files else Result()

    def line(self, place: Place) -> int:
        """The line of the file as git sees it: in a notebook, a line of the JSON."""
        return self.project.source(place.path).raw_line(place)


def _is_code(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)
