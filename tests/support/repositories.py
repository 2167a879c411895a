"""Real git repositories."""

import os
import subprocess

# Nobody's own settings, and no hook's variables, reach these.
_ENV = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
_ENV |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_SETTINGS = ("-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "protocol.file.allow=always")


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        command = ["git", *_SETTINGS, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.root, env=_ENV, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, subject="Change"):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def merge(self, branch, *options):
        self.git("merge", "--no-ff", "-m", f"Merge {branch}", *options, branch)
        return self.git("rev-parse", "HEAD")

    def files(self):
        """All of them, git's own too, with their times."""
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in self.root.rglob("*") if path.is_file()}


def append(path, text):
    path.write_text(path.read_text() + text)
