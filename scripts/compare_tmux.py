"""Replays recordings in tmux and in rsup's screen model, and compares text, attributes and cursor.

    python scripts/compare_tmux.py CAST...

It compares at each marker and at the end, prints each difference, and exits 1 on any. tmux runs on a socket of its own.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from rsup.vt import cast
from tests.support.tmux import compare


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("casts", metavar="CAST", nargs="+", type=Path)
    failed = False
    for path in parser.parse_args().casts:
        try:
            moments = list(compare(path))
        except cast.CastError as error:
            parser.error(str(error))
        for moment, found in moments:
            for difference in found:
                print(f"{path}: {moment}: {difference}")
        same = sum(not found for _, found in moments)
        print(f"{path}: the same at {same} of {len(moments)} moments")
        failed |= same < len(moments)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
