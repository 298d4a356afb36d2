"""Models written in Python. A function marked with @model returns the SQL of the model that has its name."""

from typing import List, NamedTuple, Optional

__all__ = ["ModelInfo", "ProjectContext", "model"]

_marked = []


def model(function=None):
    """Marks a function as a model. Write @model or @model()."""
    if function is None:
        return model
    _marked.append(function)
    return function


class ModelInfo(NamedTuple):
    name: str
    """The model's address, so that f"smelt.{name}" reads it."""
    tags: List[str]
    directory: str
    """The last folder of the model's file."""


class ProjectContext:
    """The one argument of a model's function."""

    def __init__(self, models):
        self._models = models
        self._searches = []

    def find_models(self, tag: Optional[str] = None, directory: Optional[str] = None) -> List[ModelInfo]:
        """The models that have this tag and lie in this folder, in order of name."""
        self._searches.append({"tag": tag, "directory": directory})
        return [
            ModelInfo(found["name"], list(found["tags"]), found["directory"])
            for found in self._models
            if (tag is None or tag in found["tags"]) and directory in (None, found["directory"])
        ]
