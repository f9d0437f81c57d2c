"""hl_bench's output and its refusals."""

import csv
import itertools
import math

from support import BENCH, Case, has_gpu


def noise(index):
    mixed = (index + 1) * 0x9E3779B1 % 2**32
    return ((mixed ^ mixed >> 15) * 0x2C1B3C6D % 2**32 >> 8) / 2**21 - 4


class Bench(Case):
    def rows(self, *flags):
        return list(csv.DictReader(self.succeed(BENCH, "--format=csv", *flags).splitlines()))

    def test_one_row_for_each_cell(self):
        rows = self.rows(
            "--device=cpu", "--ops=sigmoid,col_sum", "--shapes=1000x33/40,64x4096", "--threads=1"
        )
        self.assertEqual(
            [(row["op"], row["rows"], row["cols"], row["ld"], row["bytes"]) for row in rows],
            [
                ("sigmoid", "1000", "33", "40", "264000"),
                ("sigmoid", "64", "4096", "4096", "2097152"),
                ("col_sum", "1000", "33", "40", "132132"),
                ("col_sum", "64", "4096", "4096", "1064960"),
            ],
        )
        for row in rows:
            self.assertEqual((row["device"], row["dtype"], row["threads"]), ("cpu", "float32", "1"))
            self.assertGreater(min(float(row["us"]), float(row["ceiling_us"])), 0)

    def test_times_the_op_that_it_names(self):
        x = [noise(k) for k in (0, 1, 5, 6)]
        y = [noise(65521 + k) for k in (0, 1, 5, 6)]
        mish = [v * math.tanh(math.log1p(math.exp(v))) for v in x]
        expected = {
            "gelu": [v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in x],
            "custom": [w * m + v / 2 for v, w, m in zip(x, y, mish, strict=True)],
            "bias_add": [v + y[k % 2] for k, v in enumerate(x)],
            "row_scale": [v * y[k // 2] for k, v in enumerate(x)],
            "row_dot": [x[0] * y[0] + x[1] * y[1], x[2] * y[2] + x[3] * y[3]],
            "col_sum": [x[0] + x[2], x[1] + x[3]],
        }
        devices = ["cpu", "cuda"] if has_gpu() else ["cpu"]
        for device, via in itertools.product(devices, ["c", "class", "template"]):
            flags = ["--shapes=2x2/5", "--samples=4", "--pad_outputs", f"--device={device}"]
            rows = self.rows(f"--ops={','.join(expected)}", f"--via={via}", *flags)
            self.assertEqual([row["op"] for row in rows], list(expected))
            for row in rows:
                for got, wanted in zip(row["samples"].split(), expected[row["op"]], strict=True):
                    self.assertAlmostEqual(float(got), wanted, 5, row["op"])

    def test_hand_written_gradients_equal_the_derived_ones(self):
        for name in ["serf", "logish", "mish", "swish", "gelu"]:
            ops = f"--ops=user_{name}_backward,user_{name}_backward_by_hand"
            rows = self.rows("--device=cpu", ops, "--shapes=1x40", "--samples=40")
            for derived, by_hand in zip(*(row["samples"].split() for row in rows), strict=True):
                self.assertAlmostEqual(float(derived), float(by_hand), 4, name)

    def test_every_op_runs(self):
        rows = self.rows("--device=cpu", "--ops=all", "--shapes=3x5")
        rows += self.rows("--device=cpu", "--ops=gemm,gemm_batched", "--shapes=3x5")
        moved = {row["op"]: int(row["bytes"]) // 4 for row in rows}
        names = ["fill", "select", "transpose", "all_dot", "gemv", "gemm", "bias_activate_backward"]
        self.assertEqual([moved[name] for name in names], [15, 60, 30, 31, 23, 55, 55])

    def test_state_counts_twice_and_may_be_wider(self):
        flags = ["--device=cpu", "--ops=adam_step,row_top_k", "--dtypes=bfloat16", "--shapes=3x5"]
        for extra, moved in [([], [15 * 14, 30 + 15 * 6]), (["--widen", "--k=2"], [15 * 26, 66])]:
            self.assertEqual([int(row["bytes"]) for row in self.rows(*flags, *extra)], moved)

    def test_bad_flags_are_named(self):
        for flag, message in [
            ("--ops=sigmoyd", 'unknown op "sigmoyd"; choose from copy'),
            ("--activation=rleu", 'unknown activation "rleu"; choose from linear'),
            ("--dtypes=float", 'unknown dtype "float"'),
            ("--shapes=12", "not of the form"),
            ("--shapes=0x4", "outside 1 to"),
            ("--shapes=4x4/3", "leading dimension"),
            ("--shapes=2000000000x2000000000", "more than 2^40"),
            ("--device=tpu", "cpu or cuda"),
            ("--format=xml", "table or csv"),
            ("--via=rust", "c, class or template"),
            ("--k=0", "--k is 0"),
            ("--threads=-1", "count is -1"),
            ("sigmoid", "unexpected argument"),
        ]:
            self.refuse(message, BENCH, "--device=cpu", flag)
