"""Clocks that a test can set."""

import glob
import re
import subprocess

from lab import freshet_program


class FalseClock:
    """Restarts freshet under libfaketime. Only the wall clock moves, unless `moves_all`."""

    def __init__(self, freshet, moves_all=False):
        self.file = freshet.folder / "offset"
        self.set(0)
        # AddressSanitizer insists on being the first library.
        linked = subprocess.run(["ldd", freshet_program()], capture_output=True, text=True).stdout
        libraries = re.findall(r"/\S*libasan\S*", linked)
        (faketime,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
        freshet.command[:0] = [
            "env",
            f"LD_PRELOAD={':'.join([*libraries, faketime])}",
            f"FAKETIME_TIMESTAMP_FILE={self.file}",
            f"DONT_FAKE_MONOTONIC={int(not moves_all)}",
            *("FAKETIME_NO_CACHE=1", "NO_FAKE_STAT=1"),
        ]
        freshet.restart()

    def set(self, offset):
        draft = self.file.with_suffix(".draft")
        draft.write_text(f"{offset:+d}\n")
        draft.replace(self.file)
