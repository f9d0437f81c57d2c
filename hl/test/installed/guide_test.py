"""The project of "Write an activation", against the installed package."""

import re

from support import NVCC, PREFIX, ROOT, Case, attempt, has_gpu

FILE = re.compile(r"^`(\w+\.\w+)`:\n\n```\w+\n(.*?)^```", re.M | re.S)


class Guide(Case):
    def test_from_an_empty_folder_to_tested_and_timed(self):
        files = dict(FILE.findall((ROOT / "docs/write-an-activation.md").read_text()))
        project = ROOT / "hl/examples/serf"
        self.assertEqual(files, {path.name: path.read_text() for path in project.iterdir()})
        for name, text in files.items():
            self.write(name, text)
        options = [f"-DCMAKE_CUDA_COMPILER={NVCC}", "-DCMAKE_CUDA_ARCHITECTURES=75"]
        build = self.build_project(f"-DCMAKE_PREFIX_PATH={PREFIX}", *options)

        report = self.succeed(build / "serf_test")
        for part in ["Cpu", "Precision", "Gradient"]:
            self.assertIn(f"OK ] Serf.{part}", report)
        if has_gpu():
            self.assertIn("OK ] Serf.Gpu", report)
        else:
            reason = "there is no GPU" if NVCC else "this file was not compiled by nvcc"
            self.assertIn("not run on a GPU: " + reason, report)
            strict = attempt(build / "serf_test", "--gtest_filter=*.Gpu", HL_REQUIRE_GPU=1)
            self.assertIn("FAILED  ] Serf.Gpu", strict.stdout)

        timed = re.findall(r"^\S+ +(\w+) +[\d.]+ GB/s$", self.succeed(build / "serf_time"), re.M)
        self.assertEqual(timed, ["copy", "forward", "backward"] * (1 + has_gpu()))
