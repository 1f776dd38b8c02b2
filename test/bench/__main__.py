import argparse
import tempfile
from pathlib import Path

import psycopg

from bench import chart, headline, others, shapes
from bench.timing import Connection
from support.cluster import installation, running_cluster

PARTS = ["headline", "shapes", "others", "memory"]
SETTINGS = {
    "shared_buffers": "3GB",
    "min_wal_size": "4GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1d",
    "autovacuum": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--only", default="", help="a regular expression for the jobs or shapes")
    parser.add_argument("--chart", type=Path, help="an SVG file for the headline ratios")
    args = parser.parse_args()

    with (
        installation() as bindir,
        running_cluster(bindir, SETTINGS) as cluster,
        tempfile.TemporaryDirectory() as folder,
    ):

        def connect() -> Connection:
            return psycopg.connect(cluster.dsn(), autocommit=True, prepare_threshold=None)

        with connect() as db:
            db.execute("CREATE EXTENSION schema_registry")
            if "headline" in args.parts:
                ratios = headline.run(db, Path(folder), args.only)
                if args.chart:
                    chart.draw(ratios, args.chart)
            if "shapes" in args.parts:
                shapes.run(db, args.only)
        if "others" in args.parts:
            others.run(connect, args.only)
        if "memory" in args.parts:
            others.memory(connect)


main()
