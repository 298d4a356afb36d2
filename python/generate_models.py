"""Runs a project's @model functions for ingot. Arguments: the request's file and the answer's file, both JSON."""

import sys

sys.dont_write_bytecode = True

import json
import os
import runpy
import traceback

import smelt


def failure(file, path, error, line):
    """Points at the innermost line of the model's own file."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        lines.append(error.lineno)
    return {"file": file, "line": lines[-1] if lines else line, "error": f"{type(error).__name__}: {error}"}


def generate(file, models):
    path = os.path.abspath(file)
    line = 1
    smelt._marked.clear()
    # After this folder, so that `smelt` stays ours.
    sys.path[1:1] = [os.path.dirname(path), os.getcwd()]
    try:
        namespace = runpy.run_path(path, run_name="smelt_models")
        for function in [each for each in smelt._marked if each.__module__ == namespace["__name__"]]:
            line = function.__code__.co_firstlineno
            project = smelt.ProjectContext(models)
            sql = function(project)
            if not isinstance(sql, str):
                raise TypeError(f"{function.__name__} must return SQL text, not {type(sql).__name__}")
            yield {
                "file": file,
                "line": line,
                "name": function.__name__,
                "sql": sql,
                "searches": project._searches,
            }
    except (Exception, SystemExit) as error:
        yield failure(file, path, error, line)
    finally:
        del sys.path[1:3]


def main(request_file, answer_file):
    with open(request_file, encoding="utf-8") as source:
        request = json.load(source)
    reports = [report for file in request["files"] for report in generate(file, request["models"])]
    with open(answer_file, "w", encoding="utf-8") as answer:
        json.dump(reports, answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
