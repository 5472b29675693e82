"""A real terminal to type in and read from: one pane of a tmux server of its own."""

import os
import re
import shlex
import subprocess
import time
from pathlib import Path

PATIENCE = 120  # Seconds.
PROMPT = "ready$"


class Tmux:
    def __init__(self, directory: Path, width=80, height=24, **variables):
        self.directory = directory
        # The socket is in the directory too, and goes with it.
        self.environment = {**os.environ, "TMUX_TMPDIR": str(directory), "LC_ALL": "C.UTF-8"}
        self.environment.pop("TMUX", None)
        variables = {"PS1": f"{PROMPT} ", "HISTFILE": "/dev/null", "TERM": "screen", "NO_COLOR": "", **variables}
        self.run("-f", "/dev/null", "new-session", "-d", "-x", width, "-y", height, "-c", directory,
                 "env", *(f"{name}={value}" for name, value in variables.items()), "bash", "--norc", "--noediting")
        self.wait_for_prompt()

    def run(self, *arguments):
        command = ["tmux", "-u", "-L", "sepia", *map(str, arguments)]
        return subprocess.run(command, env=self.environment, check=True, capture_output=True, text=True,
                              errors="replace", timeout=PATIENCE).stdout

    def close(self):
        self.run("kill-server")

    def press(self, *keys):
        """By tmux's names, such as Enter and C-z."""
        self.run("send-keys", *keys)

    def type(self, text):
        self.run("send-keys", "-l", "--", text)

    def enter(self, *words):
        """A command for the shell, where one word is a whole line."""
        self.type((words[0] if len(words) == 1 else shlex.join(map(str, words))) + "\n")

    def screen(self, *options):
        return self.run("capture-pane", "-p", *options)

    def show(self, expression):
        return self.run("display-message", "-p", f"#{{{expression}}}").strip()

    def resize(self, width, height):
        self.run("resize-window", "-x", width, "-y", height)

    def wait_for(self, pattern, pause=0.02, joined=False):
        """With `joined`, a line that was too long for the terminal is one again."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, screen := self.screen(*["-J"] * joined), re.MULTILINE)):
            assert time.monotonic() < deadline, f"the screen never showed {pattern}:\n{screen}"
            time.sleep(pause)
        return found

    def wait_for_prompt(self):
        self.wait_for(rf"{re.escape(PROMPT)}\s*\Z")

    def output_of(self, command):
        """What a command prints on one line, once the shell has the terminal again."""
        self.wait_for_prompt()
        mark = time.monotonic_ns()
        self.enter(f'echo "$({command})" {mark}$((1 + 1))')
        return self.wait_for(rf"^(.*) {mark}2\s+{re.escape(PROMPT)}", joined=True)[1]

    def job(self):
        """The pid of the one command that the shell runs."""
        shell = self.show("pane_pid")
        return int(subprocess.run(["pgrep", "-P", shell], check=True, capture_output=True).stdout)
