"""Running the user's program: which files its command names, and one request with its answer."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from yawbench import YawbenchError, file_hash

PROTOCOL = 1
MAX_ANSWER_BYTES = 256 << 20
_LOG_BYTES = 1500


def anchored(command: Any) -> Any:
    """A command whose files are absolute paths, from the folder of the TOML file that gave it or the working one.

    Links are kept as they are: a virtual environment's Python is one, and would not be the same without it.
    """
    if isinstance(command, str):
        raise ValueError('give a list such as ["python", "matcher.py"]: there is no shell to split a line.')
    if not isinstance(command, list | tuple):
        return command
    words = []
    for word in command:
        flag, name = _split(str(word))
        place = getattr(word, "folder", Path()) / os.path.expanduser(name)  # noqa: PTH111 - it never raises
        is_path = (Path(name).suffix or Path(name).name != name) and os.path.exists(place)  # noqa: PTH110
        words.append(flag + str(place.absolute()) if is_path else str(word))
    return words


def executable(command: Sequence[str]) -> str:
    if not (found := shutil.which(command[0])):
        raise YawbenchError(f"The program '{command[0]}' was not found, or may not be executed.")
    return found


def contents(command: Sequence[str]) -> list[str]:
    """The command with a hash in the place of the program and of each file, wherever they lie."""
    parts = map(_split, [executable(command), *command[1:]])
    return [flag + (file_hash(Path(name).absolute()) if os.path.isfile(name) else name) for flag, name in parts]  # noqa: PTH113


def ask(command: Sequence[str], request: dict[str, Any], folder: Path, seconds: float) -> Any:
    """Run the program on one request, and return its answer. Both are JSON files in `folder`."""
    question, answer, log = folder / "request.json", folder / "answer.json", folder / "log"
    question.write_text(json.dumps({"protocol": PROTOCOL} | request), encoding="utf-8")
    status = _run([executable(command), *command[1:], str(question), str(answer)], log, seconds)
    if status is None:
        problem = f"was stopped after {seconds:g} s: raise the option 'timeout', or lower 'batch'"
    elif status:
        problem = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
    elif not answer.is_file():
        problem = "wrote no answer to the file that its last argument names"
    elif answer.stat().st_size > MAX_ANSWER_BYTES:
        problem = f"wrote an answer over the limit of {MAX_ANSWER_BYTES >> 20} MB"
    else:
        try:
            return json.loads(answer.read_bytes())
        except (ValueError, RecursionError) as error:
            problem = f"wrote an answer that is not JSON ({error})"
    raise YawbenchError(f"`{shlex.join(command)}` {problem}.{_last_words(log)}")


def _split(word: str) -> tuple[str, str]:
    """`--model=file` as its flag and its file."""
    flag, equals, name = word.partition("=")
    return (flag + equals, name) if equals and word.startswith("-") else ("", word)


def _run(arguments: Sequence[str], log: Path, seconds: float) -> int | None:
    """The exit status, or None if time ran out. A program that is stopped takes its own children with it."""
    with log.open("wb") as output:
        try:
            process = subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0 if os.name == "posix" else None,
            )
        except OSError as error:
            raise YawbenchError(f"Can't run {arguments[0]}: {error.strerror}.") from error
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()


def _last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _LOG_BYTES, 0))
        text = file.read(_LOG_BYTES).decode(errors="replace").strip()
    shown = "".join(sign if sign.isprintable() or sign == "\n" else " " for sign in text)
    return f" Its output ended:\n{shown}" if shown else ""
