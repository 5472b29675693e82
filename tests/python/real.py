"""Runs one of the standard library's own programs for so many rounds, and prints the seconds that this took.

It also prints the percentage of its CPU time that its own clock saw in ast.parse.
"""

import argparse
import ast
import difflib
import inspect
import pydoc
import sys
import time

SOURCE = inspect.getsource(argparse)
parsing = []


def unparse():
    start = time.thread_time()
    tree = ast.parse(SOURCE)
    parsing.append(time.thread_time() - start)
    ast.unparse(tree)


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
print("parse_share", 100 * sum(parsing) / time.thread_time())
