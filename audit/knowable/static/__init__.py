"""The static analyzer: an abstract interpreter that follows rows and columns from their source to each decision.

`rows` and `cells` say what is known of a value, `interpreter` computes that for a script, `library` applies the table
of library behaviour, and `decisions` holds the invariants.
"""

from knowable.flows import Flow
from knowable.sources import Project, Source
from knowable.static.interpreter import Interpreter


def analyse(source: Source, project: Project) -> list[Flow]:
    """The leaks in one script or notebook, and in whatever it uses of the project. Nothing is run or imported."""
    interpreter = Interpreter(source, project)
    if not interpreter.vocabulary.may_decide(source.text):
        return []
    interpreter.run_script()
    interpreter.run_uncalled()
    return interpreter.verdicts.flows()
