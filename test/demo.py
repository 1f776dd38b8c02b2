"""Run demo.sql on a throwaway cluster. Needs only Python's standard library."""

from support.cluster import ROOT, installation, running_cluster


def main() -> None:
    script = (ROOT / "test" / "demo.sql").read_text()
    with installation() as bindir, running_cluster(bindir) as cluster:
        print(cluster.run("psql", "-Xq", "--echo-all", "-vON_ERROR_STOP=1", stdin=script))


if __name__ == "__main__":
    main()
