"""The manual pages under man, and completion in real shells, from an installed copy."""

import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from sepia_cli import BIN, ROOT, TIMEOUT


@pytest.fixture(scope="module")
def prefix():
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["cmake", "--install", ROOT / "build", "--prefix", directory], check=True, capture_output=True)
        (Path(directory) / "home/r000hs").mkdir(parents=True)
        (Path(directory) / "home/counts.csv").touch()
        yield Path(directory)


def help_of(*command):
    return subprocess.check_output([BIN / "sepia", *command, "--help"], text=True)


@pytest.mark.parametrize("page", ["sepia", "collect"])
def test_a_page_has_every_option_and_no_warning(prefix, page):
    if not shutil.which("man"):
        pytest.skip("man is not installed")
    shown = subprocess.run(["man", "--warnings=w", "-E", "UTF-8", "-l", prefix / f"share/man/man1/{page}.1"],
                           env={**os.environ, "MANWIDTH": "80", "LC_ALL": "C.UTF-8"}, capture_output=True, text=True)
    assert (shown.returncode, shown.stderr) == (0, "")
    commands = re.findall(r"^  ([a-z]+) +[A-Z]", help_of(), re.MULTILINE) if page == "sepia" else [page]
    assert "collect" in commands
    for command in commands:
        options = set(re.findall(r"^  (?:-\w \[ )?(--[a-z-]+)", help_of(command), re.MULTILINE)) - {"--help"}
        assert options and options <= set(re.findall(r"--[a-z-]+", shown.stdout)), command


class Shell:
    """An interactive shell on a terminal, where Ctrl-T prints the line being edited and clears it."""

    SETUP = {
        "bash": """source {share}/bash-completion/completions/sepia
                   show() {{ echo "<<$READLINE_LINE"'>''>'; READLINE_LINE=; }}; bind -x '"\\C-t": show'""",
        "zsh": """fpath=({share}/zsh/site-functions $fpath); autoload -U compinit; compinit -u -D
                  show() {{ print "<<$BUFFER"'>''>'; BUFFER=; }}; zle -N show; bindkey -e; bindkey '^T' show""",
    }

    def __init__(self, name, prefix):
        self.terminal, theirs = pty.openpty()
        (prefix / name).write_text(self.SETUP[name].format(share=prefix / "share") + "\necho '<<ready>''>'\n")
        self.process = subprocess.Popen(
            ["setsid", "-c", name, "--norc" if name == "bash" else "-f", "-i"], stdin=theirs, stdout=theirs,
            stderr=theirs, cwd=prefix / "home", env={"PATH": f"{prefix}/bin:/usr/bin:/bin", "TERM": "xterm"})
        os.close(theirs)
        self.type(f"source {prefix / name}\n")

    def type(self, keys):
        os.write(self.terminal, keys.encode())
        screen = ""
        while not (line := re.search(r"<<(.*)>>.*\n.*[#$%] ", screen, re.DOTALL)):
            assert select.select([self.terminal], [], [], TIMEOUT)[0], screen
            screen += os.read(self.terminal, 4096).decode(errors="replace")
            screen += "# " if ">>" in screen and keys.endswith("\x14") else ""
        return line[1].rstrip(" /")


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, prefix):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    shell = Shell(request.param, prefix)
    yield shell
    shell.process.kill()
    shell.process.wait()
    os.close(shell.terminal)


@pytest.mark.parametrize("typed, added", [
    ("sepia fin", "alize"),
    ("sepia report bot", "tom-up"),
    ("sepia report -r r000hs top", "-down"),
    ("sepia report hotspots --time-f", "ilter"),
    ("sepia report hotspots --format j", "son"),
    ("sepia report hotspots --format=j", "son"),
    ("sepia report hotspots --group-by process,mod", "ule"),
    ("sepia report hotspots -r ", "r000hs"),
    ("sepia control res", "ume"),
    ("sepia import cou", "nts.csv"),
    ("collect uarch", "-exploration"),
    ("collect hotspots --backend ti", "mer"),
    ("collect hotspots -- sha256s", "um"),
    ("sepia -collect hot", "spots"),
    ("sepia -R hotspots -csv", "-delimiter"),
])
def test_tab_completes(shell, typed, added):
    assert shell.type(typed + "\t\x14") == typed + added
