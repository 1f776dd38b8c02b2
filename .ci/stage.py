"""Copy PostgreSQL and the extension under a folder, and print where its programs are.

Usage: PYTHONPATH=test python .ci/stage.py <an empty folder>
"""

import sys
from pathlib import Path

from support.cluster import stage_installation

if __name__ == "__main__":
    print(stage_installation(Path(sys.argv[1])))
