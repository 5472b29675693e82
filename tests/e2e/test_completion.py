"""Completion offers all that a command's help names: its options, their choices, and its kinds."""

import re
import subprocess

import pytest

from sepia_cli import BIN, TIMEOUT

COMMANDS = ["collect", "control", "doctor", "report", "view", "top", "diff", "export", "import", "events", "finalize"]


def printed(*arguments):
    return subprocess.check_output([BIN / "sepia", *arguments], text=True, timeout=TIMEOUT)


def offered(*words):
    kind, *lines = printed("--complete", "sepia", *words).splitlines()
    return [line.split("\t")[0] for line in lines] if kind == "words" else kind


def options_in_help(command):
    """Each with its placeholder."""
    table = printed(command, "--help").split("\nOptions:\n")[1].split("\nExamples:\n")[0]
    return dict(re.findall(r"^  (?:-\w \[ )?(--[a-z-]+)(?: \])?(?: ([A-Z][A-Z=:,.]+(?=\s)|\w+\|\S+))?", table, re.M))


def test_every_command_is_offered():
    assert offered("") == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_offered_with_its_values(command):
    options = options_in_help(command)
    assert len(options) > 1 and offered(command, "-") == list(options)
    paths = {"DIR": "directories", "RESULT": "directories", "FILE": "files", "PATH": "files"}
    for option, placeholder in options.items():
        if "|" in placeholder:
            assert offered(command, option, "") == placeholder.split("|"), option
        elif placeholder in paths:
            assert offered(command, option, "") == paths[placeholder], option


@pytest.mark.parametrize("command", ["collect", "report", "export"])
def test_every_kind_that_the_command_takes_is_offered(command):
    listed = re.findall(r"^  ([a-z0-9-]+) +[A-Z]", printed(command, "--help").split("\nOptions:\n")[0], re.M)
    assert len(listed) >= 5 and offered(command, "") == listed


def test_every_supported_flag_of_vtune_is_offered():
    listed = re.findall(r"^  (?:-\w, )?(-[a-z-]+)", printed("-help"), re.M)
    assert "-collect" in listed and offered("-") == listed
