"""Runs one of the standard library's own programs for so many rounds, and prints the seconds that this took."""

import argparse
import ast
import difflib
import inspect
import pydoc
import sys
import time

SOURCE = inspect.getsource(argparse)


def unparse():
    ast.unparse(ast.parse(SOURCE))


def diff():
    lines = SOURCE.splitlines()[:450]
    list(difflib.ndiff(lines, [line.replace("self", "this").replace("e", "E", 1) for line in lines]))


def document():
    for module in (argparse, ast, inspect):
        pydoc.HTMLDoc().docmodule(module)


start = time.monotonic()
for _ in range(int(sys.argv[2])):
    globals()[sys.argv[1]]()
print("seconds", time.monotonic() - start)
