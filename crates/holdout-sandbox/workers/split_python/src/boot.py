"""The first process of each container of a split run. It starts the real program, and ends when that does.

It runs isolated from the tree (`python3 -I -S`), so nothing of the candidate's has run before it locks the code's
container down. Never start it outside a container: it writes to /tmp, /shared and /workspace.
"""

from __future__ import annotations

import _thread
import json
import os
import sys

PROGRAMS = "/tmp/.holdout"

# For each machine: the kernel's name for its calling convention, and the system calls that can make a symbolic link.
# Those are symlink, symlinkat and io_uring_setup.
LINK_CALLS = {"x86_64": (0xC000003E, [88, 266, 425]), "aarch64": (0xC00000B7, [36, 425])}


def forbid_symbolic_links() -> None:
    """Makes the kernel refuse every symbolic link to this process and its descendants. That cannot be undone.

    A link in the shared folder could lead the tests to a file with their own expected values. Checking each path
    before the tests open it would lose a race against the code.
    """
    import ctypes
    import errno
    import struct

    load, jump_if_equal, jump_if_at_least, give = 0x20, 0x15, 0x35, 0x06
    allow, deny = 0x7FFF0000, 0x00050000 | errno.EPERM
    number_field, convention_field, first_x32_call = 0, 4, 0x40000000
    convention, calls = LINK_CALLS[os.uname().machine]

    # An instruction is an operation, how many instructions to skip if true, how many if false, and an operand.
    program = [(load, 0, 0, convention_field), (jump_if_equal, 1, 0, convention), (give, 0, 0, deny)]
    program += [(load, 0, 0, number_field), (jump_if_at_least, 0, 1, first_x32_call), (give, 0, 0, deny)]
    for call in calls:
        program += [(jump_if_equal, 0, 1, call), (give, 0, 0, deny)]
    program.append((give, 0, 0, allow))

    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    set_seccomp, filter_mode = 22, 2
    if ctypes.CDLL(None, use_errno=True).prctl(set_seccomp, ctypes.c_ulong(filter_mode), header) != 0:
        raise OSError(ctypes.get_errno(), "the kernel refused a seccomp filter")


def write_programs(files: dict[str, str], job: object) -> None:
    for name, text in {**files, "job.json": json.dumps(job)}.items():
        path = os.path.join(PROGRAMS, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)


def copy_tree(key: str) -> bool:
    """Tells whether it worked."""
    import shutil

    try:
        shutil.copytree("/snapshot", "/workspace", symlinks=True, dirs_exist_ok=True)
    except OSError as error:
        advice = "Raise limits.tmp_mib in the plan, or set workspace: read-only."
        text = f"The tree cannot be copied into the container. {advice}\n{str(error)[:500]}"
        print(key + json.dumps({"event": "fatal", "cause": "runner", "text": text}))
        return False
    return True


def exit_when_input_ends() -> None:
    """The input ends when holdout dies, and then nobody would remove this container."""
    while os.read(0, 4096):
        pass
    os._exit(1)


def run(job: dict[str, object]) -> None:
    if job["role"] == "code":
        try:
            forbid_symbolic_links()
        except (ImportError, KeyError, OSError) as error:
            # The test container reports this file's text.
            with open("/shared/unsafe", "w", encoding="utf-8") as file:
                file.write(f"{type(error).__name__}: {error}")
            raise

    # With one seed, a string has the same hash in both containers, and sets have the same order in each run.
    os.environ.setdefault("PYTHONHASHSEED", str(job["seed"]))
    command = [sys.executable, f"{PROGRAMS}/holdout_split/__main__.py", f"{PROGRAMS}/job.json"]
    no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    program = os.posix_spawn(sys.executable, command, os.environ, file_actions=no_input)
    _thread.start_new_thread(exit_when_input_ends, ())
    # The first process also inherits every orphan, and has to collect it.
    while os.wait()[0] != program:
        pass


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    job = order["job"]
    write_programs(order["files"], job)
    if not job["copies_tree"] or copy_tree(job.get("key", "")):
        run(job)
    if job["role"] == "code":
        # The test container may still be waiting for a first connection.
        open("/shared/ended", "w").close()


if __name__ == "__main__":
    main()
