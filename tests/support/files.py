"""Folders of small documents, real git repositories, and a loopback server for them."""

import base64
import os
import random
import subprocess
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.loopback import Loopback

_WORDS = "tide moon harbour anchor gauge chart rope sail keel wind fog buoy reef mast cargo pilot"


def note(subject, sections=2):
    """Markdown that shares no phrase with that on another subject."""
    chance = random.Random(subject)
    parts = (
        f"## Part {number}\n\n{' '.join(chance.choices(_WORDS.split(), k=30))}.\n"
        for number in range(sections)
    )
    return f"# About {subject}\n\n" + "\n".join(parts)


def write(folder, files):
    """`files` maps paths to text or bytes, or is a list of paths that get a note each."""
    files = files if isinstance(files, dict) else {path: note(path) for path in files}
    for path, content in files.items():
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def git(folder, *arguments):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    alone = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-C", str(folder), *author, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | alone, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repository:
    """A working copy, and the bare repository that it pushes to."""

    def __init__(self, folder, files, object_format="sha1"):
        self.work, self.bare = write(folder / "work", files), folder / "handbook.git"
        init = "init", "-b", "main", f"--object-format={object_format}"
        git(folder, *init, "--bare", self.bare)
        git(self.bare, "config", "uploadpack.allowFilter", "true")
        git(self.work, *init)
        self.push()

    def push(self, *, amend=False):
        """Returns the commit."""
        git(self.work, "add", "-A")
        git(self.work, "commit", "-m", "Write", *(["--amend"] if amend else []))
        git(self.work, "push", "--force", self.bare, "main")
        return git(self.work, "rev-parse", "HEAD")


class GitServer(Loopback):
    """Git's own `http-backend`, for the repositories in a folder. `login` is `user:password`."""

    def __init__(self, folder, login=None):
        self.folder, self.login = folder, login
        self.bytes_sent = 0
        super().__init__(_Handler)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        expected = server.login and f"Basic {base64.b64encode(server.login.encode()).decode()}"
        if expected and self.headers.get("Authorization") != expected:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        cgi = {
            "GIT_PROJECT_ROOT": str(server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "PATH": os.environ["PATH"],
        }
        answer = subprocess.run(["git", "http-backend"], env=cgi, input=body, capture_output=True)
        server.bytes_sent += len(answer.stdout)
        self.send_response(404 if answer.stdout.startswith(b"Status: 404") else 200)
        self.flush_headers()
        self.wfile.write(answer.stdout)

    do_POST = do_GET

    def log_message(self, *_):
        pass
