#!/usr/bin/python3
"""Small programs of two processes, which each check their own data: pairs.py NAME FOLDER SECOND_FOLDER.

The two folders are one, through two clients or the same. A program is a function that both processes run.
"""
import multiprocessing
import os
import subprocess
import sys
import time

ROUNDS = 5
PATIENCE = 90  # seconds


class Side:
    """One of the two. They meet through a pipe."""

    def __init__(self, number, folder, pipe):
        self.first, self.number, self.folder, self.pipe = number == 0, number, folder, pipe

    def path(self, name):
        return os.path.join(self.folder, name)

    def meet(self):
        self.pipe.send(None)
        if not self.pipe.poll(PATIENCE):
            sys.exit("the other process has stopped")
        self.pipe.recv()

    def turns(self):
        """Yields the numbers of this side's turns, between which the other has one."""
        for turn in range(2 * ROUNDS):
            if turn % 2 == self.number:
                yield turn
            self.meet()


def until(condition):
    deadline = time.time() + PATIENCE
    while not condition():
        assert time.time() < deadline, "it never came"
        time.sleep(0.005)


def read(path):
    with open(path) as f:
        return f.read()


def write(path, text, mode="w", sync=False):
    with open(path, mode) as f:
        f.write(text)
        if sync:
            f.flush()
            os.fsync(f.fileno())


def h5py_in_turn(side):
    import h5py
    for turn in side.turns():
        with h5py.File(side.path("steps.h5"), "a") as f:
            assert len(f) == turn and (turn == 0 or f[str(turn - 1)][-1] == turn - 1)
            f[str(turn)] = [turn] * 1000


def h5py_swmr(side):
    import h5py
    if side.first:
        f = h5py.File(side.path("swmr.h5"), "w", libver="latest")
        data = f.create_dataset("d", (0,), "i", maxshape=(None,), chunks=(100,))
        f.swmr_mode = True
    side.meet()
    if side.first:
        for step in range(1, 21):
            data.resize((100 * step,))
            data[-100:] = step
            data.flush()
            time.sleep(0.02)
    else:
        data = h5py.File(side.path("swmr.h5"), "r", libver="latest", swmr=True)["d"]

        def has_all():
            data.refresh()
            assert list(data[::100]) == list(range(1, len(data) // 100 + 1))
            return len(data) == 2000
        until(has_all)
    side.meet()


def sqlite(side, journal):
    import sqlite3
    for number in range(2):
        if number == side.number:
            db = sqlite3.connect(side.path("rows.db"), timeout=PATIENCE, isolation_level=None)
            db.execute("pragma journal_mode=" + journal)
            db.execute("create table if not exists t(x)")
        side.meet()
    for row in range(4 * ROUNDS):
        db.execute("insert into t values(?)", (row,))
        time.sleep(0.002)
    side.meet()
    assert db.execute("select count(*) from t").fetchone()[0] == 8 * ROUNDS
    assert db.execute("pragma integrity_check").fetchone()[0] == "ok"
    side.meet()


def sqlite_journal(side):
    sqlite(side, "delete")


def sqlite_wal(side):
    sqlite(side, "wal")


def counter(side, lock):
    if side.first:
        write(side.path("count"), "0")
    side.meet()
    for _ in range(2 * ROUNDS):
        with lock:
            value = int(read(side.path("count")))
            time.sleep(0.01)
            write(side.path("count"), str(value + 1))
        time.sleep(0.005)
    side.meet()
    assert read(side.path("count")) == str(4 * ROUNDS)


def filelock(side):
    from filelock import FileLock
    counter(side, FileLock(side.path("count.lock"), timeout=PATIENCE))


def soft_filelock(side):
    from filelock import SoftFileLock
    counter(side, SoftFileLock(side.path("count.lock"), timeout=PATIENCE))


def git(side):
    def run(*words):
        options = ["-c", "user.name=pfstest", "-c", "user.email=pfstest@example.invalid", "-c", "safe.directory=*", "-c", "maintenance.auto=false"]
        return subprocess.run(["git", *options, *words], cwd=side.folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    for turn in side.turns():
        if turn == 0:
            run("init", "-q")
        write(side.path(f"file-{turn}"), str(turn))
        run("add", f"file-{turn}")
        run("commit", "-qm", str(turn))
        assert run("rev-list", "--count", "HEAD") == f"{turn + 1}\n" and len(run("ls-files").split()) == turn + 1


def checkpoint(side):
    def save(step):
        write(side.path("next"), str(step % 10) * (1000 + step), sync=True)
        os.rename(side.path("next"), side.path("checkpoint"))

    def is_last():
        text = read(side.path("checkpoint"))
        assert text and text == str((len(text) - 1000) % 10) * len(text)
        return len(text) == 1020
    if side.first:
        save(0)
    side.meet()
    if not side.first:
        until(is_last)
    for step in range(1, 21 * side.first):
        time.sleep(0.01)
        save(step)


def wait_for_marker(side):
    for step in range(ROUNDS):
        if side.first:
            time.sleep(0.1)
            write(side.path(f"result-{step}"), "x" * 5000)
            write(side.path(f"done-{step}"), "")
        else:
            until(lambda: os.path.exists(side.path(f"done-{step}")))
            assert read(side.path(f"result-{step}")) == "x" * 5000
        side.meet()


def shared_log(side):
    with open(side.path("log"), "ab", buffering=0) as log:
        side.meet()
        for line in range(100):
            log.write(b"%d %3d\n" % (side.number, line))
    side.meet()
    assert len(set(read(side.path("log")).splitlines())) == 200


def own_files(side):
    for step in range(ROUNDS):
        write(side.path(f"own-{side.number}"), str(step) * 5000)
        assert read(side.path(f"own-{side.number}")) == str(step) * 5000


if __name__ == "__main__":
    program, ends = globals()[sys.argv[1].replace("-", "_")], multiprocessing.Pipe()

    def play(number):
        ends[1 - number].close()
        program(Side(number, sys.argv[2 + number], ends[number]))
    both = [multiprocessing.get_context("fork").Process(target=play, args=(number,)) for number in range(2)]
    for process in both:
        process.start()
    for end in ends:
        end.close()
    for process in both:
        process.join()
    sys.exit(any(process.exitcode for process in both))
