"""The user's cache of prepared models. Each is a folder, which is created atomically."""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path
from pydantic import BaseModel

from freshdex import log
from freshdex.embed.prepare import progress
from freshdex.embed.prompts import Prompts
from freshdex.embed.vectors import digest
from freshdex.errors import UsageError

FORMAT = 1  # raise it when what is prepared changes, and every machine prepares again

MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
STATIC_TABLE = "static.npy"
VOCABULARY = "vocabulary.sqlite"  # only for some kinds of tokenizer
GRAPH = "model.onnx"
WEIGHTS = "model.onnx.data"
REFUSAL = "refusal.txt"


class Manifest(BaseModel):
    """The facts about a prepared model that can be read without loading it."""

    weights: str  # a digest of the published files, so the same on every machine
    revision: str | None  # on the hub
    dimension: int
    max_tokens: int
    prompts: Prompts
    languages: tuple[str, ...]
    export_failure: str | None  # why it has no graph, and runs through sentence-transformers
    skips_prompt: bool = False  # in its pooling, which a graph cannot do

    @classmethod
    def read(cls, entry: Path) -> "Manifest":
        try:
            return cls.model_validate_json((entry / MANIFEST).read_bytes())
        except (OSError, ValueError) as error:
            advice = f"Delete {entry}, and it will be prepared again."
            raise UsageError(f"The cached model is damaged or unreadable. {advice}") from error


def cache_root() -> Path:
    return user_cache_path("freshdex", appauthor=False) / f"models-{FORMAT}"


def locate(model: str) -> Path | str:
    """Return the folder that `model` names, or else its full name on the hub."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if folder.is_absolute() or model.startswith(".") or len(folder.parts) > 2 or folder.exists():
        raise UsageError(f"{model} is not a folder. Name a model's folder, or a model on the hub.")
    return model if "/" in model else f"sentence-transformers/{model}"


def entry_for(source: Path | str) -> Path:
    """Return a model's folder in the cache. A local model is keyed by content, not by path."""
    if isinstance(source, Path):
        return cache_root() / f"folder-{_content_digest(source)[:24]}"
    return cache_root() / f"hub-{digest(source)[:24]}"


def prepared(source: Path | str, revision: str | None = None) -> Path:
    """Return the folder with a model's manifest, tokenizer and graph, preparing it if missing."""
    with writing_cache():
        entry = entry_for(source)
        if isinstance(source, Path):
            revision = None
        # The entry without a revision in its name is of whichever revision this machine first saw.
        if revision and not (entry.exists() and Manifest.read(entry).revision == revision):
            entry = entry.with_name(f"hub-{digest(source, revision)[:24]}")
        if not entry.exists():
            job = ["export", str(source), revision or ""]
            _build(entry, job, f"Preparing {source}, once a machine")
    return entry


def quantized(entry: Path) -> Path:
    """Return the folder with the int8 graph of a prepared model, making it if missing."""
    folder = entry / "int8"
    if not folder.exists():
        with writing_cache():
            _build(folder, ["quantize", str(entry)], "Making the int8 model, once a machine")
    return folder


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(uuid.uuid4().hex)
    draft.write_text(text)
    draft.replace(path)


@contextmanager
def writing_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot prepare the embedding model: {error}. Freshdex needs room and permission to "
            f"write in {cache_root()}; XDG_CACHE_HOME moves that folder."
        ) from error


def _content_digest(folder: Path) -> str:
    """Return a digest of a model folder's files, cached until one's change stamp differs."""
    if not any((folder / name).exists() for name in ("modules.json", "config.json")):
        raise UsageError(f"{folder} holds no model: it has no modules.json and no config.json.")
    files = {
        file.relative_to(folder).as_posix(): file
        for top in folder.glob("[!.]*")
        for file in (top, *top.rglob("*"))
        if file.is_file()
    }
    change_stamps = {name: _change_stamp(file.stat()) for name, file in files.items()}
    path = cache_root() / "folders" / digest(str(folder), change_stamps)
    if not path.exists():
        write_atomically(path, digest({name: file_digest(file) for name, file in files.items()}))
    return path.read_text()


def _change_stamp(status: os.stat_result) -> tuple[int, int, int]:
    # A copy can keep a file's size and modification time, but not its change time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _build(target: Path, job: list[str], announcement: str) -> None:
    """Create `target` by running `job` in a subprocess, which confines torch's memory and logs."""
    from filelock import FileLock, Timeout

    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another process to prepare the model", folder=str(target))
        held = lock.acquire()
    with held:
        if target.exists():
            return
        log.info(announcement, folder=str(target))
        for abandoned in target.parent.glob(f"{target.name}.draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time, since the child of a killed process may still be writing.
        draft = target.with_suffix(f".draft-{uuid.uuid4().hex}")
        draft.mkdir()
        try:
            _run(draft, *job)
            _sync(draft)
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _run(draft: Path, job: str, source: str, *more: str) -> None:
    # -P: a stray tokenizers.py in the working directory is not ours to import.
    module = f"freshdex.embed.prepare.{job}"
    command = [sys.executable, "-P", "-m", module, source, str(draft), *more]
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        # glibc then gives freed tensors back at once, which takes 300 MB off the peak.
        env={"MALLOC_MMAP_THRESHOLD_": str(2**17), **os.environ},
    ) as child:
        try:
            last_line = progress.relay(child.stdout or ())
        except BaseException:
            child.kill()
            raise
    if (draft / REFUSAL).exists():
        raise UsageError((draft / REFUSAL).read_text("utf-8"))
    if child.returncode == -signal.SIGKILL:
        raise UsageError(
            f"Preparing {source} was killed, most likely for lack of memory. Give it more, or run "
            f"`freshdex doctor` on a larger machine and copy its {cache_root()} here."
        )
    if child.returncode:
        raise UsageError(
            f"Preparing {source} ended with status {child.returncode}: {last_line[:300]}. "
            f"Check the free memory, and the free space in {cache_root()}."
        )


def _sync(draft: Path) -> None:
    for file in draft.iterdir():
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())
