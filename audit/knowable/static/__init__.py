"""The static analyzer: an abstract interpreter that follows rows and columns from their source to each decision.

`rows` and `cells` say what is known of a value, `interpreter` computes that for a script, `library` applies the table
of library behaviour, and `decisions` holds the invariants.
"""

from knowable.flows import Flow
from knowable.sources import Project, Source
from knowable.static.interpreter import Interpreter
from knowable.static.relevance import Relevance


def analyse(source: Source, project: Project) -> list[Flow]:
    """The leaks in one script or notebook, and in whatever it uses of the project. Nothing is run or imported."""
    interpreter = Interpreter(source, project)
    relevance = interpreter.vocabulary.relevance(source.text)
    if relevance is not Relevance.NONE:
        interpreter.run_script()
    if relevance is Relevance.OWN:
        interpreter.run_uncalled()
    return interpreter.verdicts.flows()
