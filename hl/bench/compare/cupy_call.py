"""Prints the host time that CuPy's ElementwiseKernel takes to queue hl_bench_text's gate."""

import statistics
import time

import cupy

CALLS = 100
SAMPLES = 41


def main() -> None:
    gate = cupy.ElementwiseKernel("T b, T c, T scale", "T a", "a = scale * b * tanh(c)")
    a, b, c = (cupy.ones((32, 128), dtype=cupy.float32) for _ in range(3))
    samples = []
    for _ in range(SAMPLES):
        start = time.perf_counter()
        for _ in range(CALLS):
            gate(b, c, 2.0, a)
        samples.append((time.perf_counter() - start) / CALLS)
        cupy.cuda.Device().synchronize()
    print(f"host us a call: CuPy {cupy.__version__} {1e6 * statistics.median(samples):.2f}")


if __name__ == "__main__":
    main()
