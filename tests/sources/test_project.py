import pytest

from knowable.sources import Project
from knowable.sources.importers import users_of
from workspace import git, notebook, write_files


def project_of(folder, files):
    return Project(write_files(folder, files))


def paths(sources):
    return [source.path for source in sources]


def test_walking_agrees_with_git(tmp_path):
    names = ["a.py", "gen_a.py", "build/b.py", "x/gen_b.py", "x/gen_keep.py", "x/only.py", "y/only.py", "y/n.ipynb"]
    ignores = {".gitignore": "gen_*.py\r\n/build/\r\n!\r\n", "x/.gitignore": "!gen_keep.py\nonly.py\n"}
    project = project_of(tmp_path, dict.fromkeys(names, "") | ignores)
    git("init", cwd=tmp_path)
    seen = git("ls-files", "--others", "--exclude-standard", "*.py", "*.ipynb", cwd=tmp_path).stdout.split()
    assert paths(project.discover(["."])) == seen == ["a.py", "x/gen_keep.py", "y/n.ipynb", "y/only.py"]
    assert paths(Project(tmp_path).discover(["x"])) == ["x/gen_keep.py"]
    assert paths(project.discover(["build", "gen_a.py"])) == ["build/b.py", "gen_a.py"]


def test_environments_and_checkpoints_are_left_out(tmp_path):
    names = ["a.py", "env/pyvenv.cfg", "env/lib/b.py", ".ipynb_checkpoints/c.ipynb", "node_modules/d.py"]
    project = project_of(tmp_path, dict.fromkeys(names, ""))
    (tmp_path / "loop").symlink_to(tmp_path)
    assert paths(project.discover(["."])) == ["a.py"]


def test_excludes_apply_to_named_files_too(tmp_path):
    project = project_of(tmp_path, {"knowable.toml": 'exclude = ["old/"]', "old/deep/a.py": "", "b.py": ""})
    assert paths(project.discover(["."])) == paths(project.discover(["old/deep/a.py", "b.py", "./b.py"])) == ["b.py"]


@pytest.mark.parametrize(
    ("name", "level", "expected"),
    [
        ("sibling", 0, "jobs/sibling.py"),
        ("top", 0, "top.py"),
        ("pkg", 0, "src/pkg/__init__.py"),
        ("pkg.inner", 0, "src/pkg/inner.py"),
        ("plain.inner", 0, "plain/inner.py"),
        ("vendored", 0, "lib/vendored.py"),
        ("top", 2, "top.py"),
        ("pandas", 0, None),
        ("random", 0, None),
        ("run", 0, None),
        ("missing", 0, None),
        ("top", 99, None),
    ],
)
def test_imports(tmp_path, name, level, expected):
    names = "jobs/run jobs/sibling jobs/pandas random top src/pkg/__init__ src/pkg/inner plain/inner lib/vendored"
    files = {f"{name}.py": "" for name in names.split()} | {"knowable.toml": 'source_roots = ["lib"]'}
    project = project_of(tmp_path, files)
    found = project.module(name, project.source("jobs/run.py"), level)
    assert (found and found.path) == expected


def test_a_script_that_extends_the_path_finds_the_only_module_of_that_name(tmp_path):
    project = project_of(tmp_path, {"a/run.py": "sys.path.append(x)", "a/plain.py": "", "b/c/tools.py": ""})
    assert project.module("tools", project.source("a/run.py")).path == "b/c/tools.py"
    assert project.module("tools", project.source("a/plain.py")) is None


def test_nothing_outside_a_root_is_read(tmp_path):
    write_files(tmp_path, {"secret.py": "x = 1", "knowable.toml": "nonsense = 1", "root/a.py": "sys.path"})
    (tmp_path / "root/link.py").symlink_to(tmp_path / "secret.py")
    project = Project(tmp_path / "root")
    assert [source.unreadable for source in project.discover(["."])] == [False, True]
    script = project.source("a.py")
    assert project.config_for(script).file is None
    assert project.module("secret", script, 2) is project.module("secret", script) is None
    assert (project.source("link.py").text, project.source("link.py").unreadable) == ("", True)


def test_mentioning_is_nearest_first(tmp_path):
    project = project_of(tmp_path, {"a/far.py": "'t.csv'", "z/me.py": "'t.csv'", "z/near.py": "'t.csv'", "z/no.py": ""})
    assert paths(project.mentioning("t.csv", project.source("z/me.py"))) == ["z/near.py", "a/far.py"]


def test_mentioning_after_a_word(tmp_path):
    project = project_of(tmp_path, {"me.py": "", "reads.py": "a = load('t.csv')\nsave(a)", "saves.py": "save('t.csv')"})
    assert paths(project.mentioning("t.csv", project.source("me.py"), after=("dump", "save"))) == ["saves.py"]


def test_users_are_found_through_packages_cycles_and_notebooks(tmp_path):
    files = {
        "lib/__init__.py": "from .features import smooth",
        "lib/features.py": "import lib",
        "listed.py": "from lib import (\n    other,\n    features,\n)",
        "late.py": "def main():\n    import listed",
        "study.ipynb": notebook("%matplotlib inline\nimport lib"),
        "prose.py": "# import features",
        "other/features.py": "",
        "other/run.py": "import features",
    }
    project = project_of(tmp_path, files)
    users = users_of([project.source("lib/features.py")], project)
    assert sorted(paths(users)) == ["late.py", "lib/__init__.py", "listed.py", "study.ipynb"]


def test_a_loose_script_does_not_search_the_whole_tree_below_it(tmp_path):
    write_files(tmp_path, dict.fromkeys(["a.py", "near/b.py", "near/far/c.py"], ""))
    project = Project()
    assert [source.file.name for source in project.neighbours(project.source(tmp_path / "a.py"))] == ["a.py", "b.py"]


def test_users_include_the_readers_of_a_saved_file(tmp_path):
    files = {
        "01-prepare.ipynb": notebook("OUT = 'data/clean.csv'\npd.read_csv('raw.csv').to_csv(OUT)"),
        "reads.py": "pd.read_csv(DATA / 'clean.csv')",
        "also_saves.py": "df.to_csv('clean.csv')",
        "same_input.py": "pd.read_csv('raw.csv')",
        "similar.py": "pd.read_csv('unclean.csv')",
    }
    project = project_of(tmp_path, files)
    assert paths(users_of([project.source("01-prepare.ipynb")], project)) == ["reads.py"]
