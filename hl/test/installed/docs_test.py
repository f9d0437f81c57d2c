"""Each c, cpp or cuda block in the docs is a program, and the text block after it is its output."""

import re
import unittest

from support import MPIRUN, NVCC, PREFIX, ROOT, Case, has_gpu, has_opencl

GUIDE = ROOT / "docs/write-an-activation.md"  # Its blocks are one project, for guide_test.
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(c|cpp|cuda)\n(.*?)^```\n(?:[^`]*```text\n(.*?)^```)?", re.M | re.S)


class Docs(Case):
    def test_examples_print_what_the_docs_say(self):
        pages = [page for page in PAGES if page != GUIDE]
        examples = [(page, *found) for page in pages for found in EXAMPLE.findall(page.read_text())]
        self.assertTrue(examples)
        for page, language, code, output in examples:
            with self.subTest(page=page.name, output=output):
                if language == "cuda" and not NVCC:
                    self.skipTest("no CUDA")
                if page.name == "text.md" and not has_opencl("cpu"):
                    self.skipTest("no OpenCL driver for the CPU")
                source = self.write("example." + {"cuda": "cu"}.get(language, language), code)
                if not has_gpu():
                    output = re.sub(r"^GPU.*\n", "", output, flags=re.M)
                self.assertEqual(self.build_and_run(source), output)

    def test_the_parity_example_passes(self):
        code = re.search(r"```cpp gtest\n(.*?)```", (ROOT / "docs/parity.md").read_text(), re.S)[1]
        libraries = ["-lhl_parity", "-lgtest_main", "-lgtest"]
        report = self.succeed(
            self.build(self.write("example.cpp", code), *libraries), HL_REQUIRE_GPU=0
        )
        self.assertIn("PASSED  ] 10 tests", report)

    @unittest.skipUnless(MPIRUN, "no MPI")
    def test_the_mpi_example_prints_what_the_docs_say(self):
        page = (ROOT / "docs/distributed.md").read_text()
        code, output = re.search(r"```cpp mpi\n(.*?)```.*?```text\n(.*?)```", page, re.S).groups()
        self.write("main.cpp", code)
        self.write(
            "CMakeLists.txt",
            """cmake_minimum_required(VERSION 4.4)
            project(app CXX)
            find_package(hl REQUIRED)
            find_package(MPI REQUIRED)
            add_executable(app main.cpp)
            target_link_libraries(app hl::distributed MPI::MPI_CXX)""",
        )
        app = self.build_project(f"-DCMAKE_PREFIX_PATH={PREFIX}") / "app"
        self.assertEqual(self.succeed(*MPIRUN, "-n", 2, app), output)

    def test_the_cmake_example_builds(self):
        blocks = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/building.md").read_text(), re.S)
        self.write("CMakeLists.txt", blocks[0])
        self.write("main.cpp", EXAMPLE.search((ROOT / "docs/functors.md").read_text())[2])
        self.succeed(self.build_project(f"-DCMAKE_PREFIX_PATH={PREFIX}") / "app")

    def test_every_op_is_listed(self):
        header = (PREFIX / "include/hl.h").read_text()
        ops = re.findall(r"hl_(?:row_|col_|all_)?(\w+)\(hl_context\* ctx, hl_view (?!to)", header)
        pages = "".join(
            (ROOT / f"docs/{name}.md").read_text()
            for name in ["ops", "indexed", "blocks", "arrays"]
        )
        listed = set(re.findall(r"(?:row_|hl_)?(\w+)", pages))
        self.assertEqual({re.sub("_scalar$|_backward$", "", op) for op in ops} - listed, set())

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
