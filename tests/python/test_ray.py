"""examples/ray/score.py, on a local cluster of a head and two workers."""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nninfer

ROWS = 1 << 16


@pytest.fixture
def workers(monkeypatch):
    """Starts the cluster, and gives the identities of its two worker nodes."""
    # Not pytest's folder: Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        # Without this file Ray asks cloud metadata services where it is, even with statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("RAY_TMPDIR", home)
        monkeypatch.setenv("RAY_enable_worker_prestart", "0")
        monkeypatch.setenv("RAY_raylet_start_wait_time_s", "90")  # for a busy machine
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "")  # or it reports that they are off
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on Linux too
        import ray.cluster_utils  # which reads those
        import ray.data

        cluster = ray.cluster_utils.Cluster()
        try:
            cluster.add_node(num_cpus=2, num_gpus=0, include_dashboard=False)
            # Scorers ask for a GPU, which Ray only counts. That keeps them off the head.
            workers = [cluster.add_node(num_cpus=1, num_gpus=1) for _ in range(2)]
            assert cluster.address.startswith("127.0.0.1:")
            ray.init(address=cluster.address)
            ray.data.DataContext.get_current().target_max_block_size = 1 << 16
            yield {worker.node_id for worker in workers}
        finally:
            ray.shutdown()
            cluster.shutdown()


def test_two_workers_score_every_row(workers, root, tmp_path, xor, monkeypatch):
    ids = np.arange(ROWS)
    bits = np.random.default_rng(1).integers(0, 2, (ROWS, 2))
    pq.write_table(pa.table({"id": ids, xor.inputs[0].name: list(bits)}), tmp_path / "in.parquet")
    signatures = tmp_path / "signatures"
    signatures.mkdir()

    class SigningModel(nninfer.Model):
        """Waits for the other worker, so that the first to start cannot take all the rows."""

        def run(self, inputs):
            import ray

            (signatures / ray.get_runtime_context().get_node_id()).touch()
            deadline = time.monotonic() + 120
            while len(list(signatures.iterdir())) < 2:
                assert time.monotonic() < deadline, "the other worker got no rows"
                time.sleep(0.1)
            return super().run(inputs)

    paths = [root / "models/xor.yaml", tmp_path / "in.parquet", tmp_path / "out"]
    monkeypatch.setattr(sys, "argv", ["score.py", *map(str, paths), "--workers=2", "--gpus=1"])
    monkeypatch.setattr(nninfer, "Model", SigningModel)
    runpy.run_path(str(root / "examples/ray/score.py"), run_name="__main__")

    table = pq.read_table(tmp_path / "out").sort_by("id")
    assert table["id"].to_pylist() == ids.tolist()
    assert table["out"].to_pylist() == (bits[:, :1] ^ bits[:, 1:]).tolist()
    assert {file.name for file in signatures.iterdir()} == workers
