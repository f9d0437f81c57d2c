"""libhl from Python, on NumPy arrays and on PyTorch tensors."""

import ctypes
import importlib.util
import unittest
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_uint64, c_void_p, py_object

import numpy as np
from support import LIBRARY, has_gpu

hl = ctypes.CDLL(str(LIBRARY))
hl.hl_last_error.restype = c_char_p
hl.hl_context_destroy.restype = None
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CAPSULE_NAME = b"dltensor"


class View(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("rows", c_int64),
        ("cols", c_int64),
        ("ld", c_int64),
        ("dtype", c_int),
    )


def check(status):
    if status != 0:
        raise RuntimeError(hl.hl_last_error().decode())


class Exported:
    """A view as from_dlpack() takes it."""

    def __init__(self, ctx, view, device):
        self.tensor = c_void_p()
        self.device = device
        check(hl.hl_view_to_dlpack(ctx, byref(self.tensor), view, None, None))

    def __dlpack__(self, **_):
        return new_capsule(self.tensor, CAPSULE_NAME, None)

    def __dlpack_device__(self):
        return self.device


class WithContext(unittest.TestCase):
    def open(self, device):
        self.ctx = c_void_p()
        check(hl.hl_context_create(byref(self.ctx), device))
        self.addCleanup(hl.hl_context_destroy, self.ctx)

    def view(self, array):
        capsule = array.__dlpack__()
        tensor = ctypes.cast(capsule_pointer(capsule, CAPSULE_NAME), POINTER(c_void_p))
        view = View()
        check(hl.hl_view_from_dlpack(self.ctx, byref(view), tensor))
        return view

    def call(self, name, *arguments):
        """Arrays become views, and floats doubles."""
        converted = [
            self.view(a) if hasattr(a, "__dlpack__") else c_double(a) if type(a) is float else a
            for a in arguments
        ]
        check(getattr(hl, f"hl_{name}")(self.ctx, *converted))


class OnNumpy(WithContext):
    def setUp(self):
        self.open(b"cpu")
        self.random = np.random.default_rng(1)

    def test_a_view_made_by_hand(self):
        x = np.arange(12, dtype=np.float32).reshape(3, 4)
        out = np.empty((3, 1), np.float32)
        self.call("row_sum", View(out.ctypes.data, 3, 1, 1, 0), View(x.ctypes.data, 3, 2, 4, 0))
        np.testing.assert_array_equal(out, [[1], [9], [17]])

    def test_a_layer_on_strided_arrays(self):
        for dtype in [np.float16, np.float32, np.float64]:
            x = self.random.normal(size=(33, 50)).astype(dtype)[:, 3:44]
            weights = self.random.normal(size=(19, 41)).astype(dtype)
            bias = self.random.normal(size=19).astype(dtype)
            y = np.full((33, 19), np.nan, dtype)
            self.call("gemm", y, x, weights, 0, 1, 0.25, 0.0)
            self.call("add", y, y, bias)
            self.call("sigmoid", y, y)
            wanted = 1 / (1 + np.exp(-(x.astype(float) @ weights.T.astype(float) / 4 + bias)))
            np.testing.assert_allclose(y, wanted, atol=8 * np.finfo(dtype).eps)

            winners = np.empty((33, 1), np.int32)
            variances = np.empty(41, dtype)
            self.call("row_argmax", winners, x)
            self.call("col_variance", variances, x, 1)
            np.testing.assert_array_equal(winners[:, 0], x.argmax(1))
            wanted = x.astype(float).var(0, ddof=1)
            np.testing.assert_allclose(variances, wanted, rtol=16 * np.finfo(dtype).eps)

    def test_errors_name_their_cause(self):
        x = np.zeros((3, 4), np.float32)
        with self.assertRaisesRegex(
            RuntimeError, "hl_relu: x is 2 x 4, which does not match 3 x 4"
        ):
            self.call("relu", x, np.zeros((2, 4), np.float32))
        with self.assertRaisesRegex(RuntimeError, "make the tensor contiguous"):
            self.view(x.T)

    def test_numpy_reads_hl_memory(self):
        block = c_void_p()
        self.call("alloc", byref(block), ctypes.c_size_t(48))
        view = View(block, 2, 2, 3, 1)
        array = np.from_dlpack(Exported(self.ctx, view, (1, 0)))
        self.call("fill", view, 1.5)
        self.assertEqual((array.ctypes.data, array.strides), (block.value, (24, 8)))
        np.testing.assert_array_equal(array, np.full((2, 2), 1.5))


@unittest.skipUnless(importlib.util.find_spec("torch"), "no PyTorch")
class ActivationsBesidePytorch(WithContext):
    def check_catalogue(self, device):
        torch = importlib.import_module("torch")
        functional = torch.nn.functional
        catalogue = {
            "linear": (torch.clone,),
            "relu": (torch.relu,),
            "bounded_relu": (lambda x: functional.hardtanh(x, 0, 6), 6.0),
            "leaky_relu": (lambda x: functional.leaky_relu(x, 0.25), 0.25),
            "elu": (lambda x: functional.elu(x, 1.5), 1.5),
            "selu": (functional.selu,),
            "sigmoid": (torch.sigmoid,),
            "hard_sigmoid": (functional.hardsigmoid,),
            "tanh": (torch.tanh,),
            "scaled_tanh": (lambda x: 1.75 * torch.tanh(0.75 * x), 1.75, 0.75),
            "softplus": (lambda x: functional.softplus(x, threshold=50),),
            "softsign": (functional.softsign,),
            "gelu": (functional.gelu,),
            "gelu_tanh": (lambda x: functional.gelu(x, approximate="tanh"),),
            "silu": (functional.silu,),
            "mish": (functional.mish,),
            "hard_swish": (functional.hardswish,),
            "abs": (torch.abs,),
            "square": (torch.square,),
            "exp": (torch.exp,),
            "log": (torch.log,),
            "sqrt": (torch.sqrt,),
        }
        self.open(device.encode())
        torch.manual_seed(1)
        # Eighths include every kink.
        points = torch.cat(
            [torch.arange(-80, 81) / 8, torch.randn(2000) * 4, torch.randn(500) * 20]
        )
        for dtype in [torch.float16, torch.bfloat16, torch.float32, torch.float64]:
            x = points.to(device, dtype)
            dy = torch.rand_like(x) + 0.5
            y, dx = torch.empty_like(x), torch.empty_like(x)
            for name, (function, *parameters) in catalogue.items():
                with self.subTest(name=name, dtype=dtype):
                    self.call(name, y, x, *parameters)
                    self.call(name + "_backward", dx, dy, x, *parameters)
                    self.call("synchronize")
                    leaf = x.double().detach().requires_grad_()
                    wanted = function(leaf)
                    wanted.backward(dy.double())
                    # PyTorch's hard sigmoid and hard swish have 1/6 rounded to float.
                    epsilon = max(torch.finfo(dtype).eps, 2**-24 * name.startswith("hard_"))
                    bound = epsilon * (1 if dtype.itemsize == 2 else 32)
                    for got, exact in [(y, wanted.detach()), (dx, leaf.grad)]:
                        torch.testing.assert_close(
                            got, exact.to(dtype), rtol=bound, atol=bound, equal_nan=True
                        )

    def test_on_the_cpu(self):
        self.check_catalogue("cpu")

    @unittest.skipUnless(has_gpu(), "no GPU")
    def test_on_the_gpu(self):
        self.check_catalogue("cuda:0")


@unittest.skipUnless(has_gpu() and importlib.util.find_spec("torch"), "no GPU, or no PyTorch")
class OnPytorch(WithContext):
    def setUp(self):
        self.torch = importlib.import_module("torch")
        self.torch.manual_seed(1)
        self.open(b"cuda:0")

    def check_layer(self, dtype):
        torch = self.torch
        x = torch.randn(2, 300, 520, device="cuda", dtype=dtype)[:, :, 5:517]
        weights = torch.randn(512, 70, device="cuda", dtype=dtype) / 20
        y = torch.empty(2, 300, 70, device="cuda", dtype=dtype)
        norm = torch.empty((), device="cuda", dtype=torch.promote_types(dtype, torch.float32))
        self.call("gemm", y, x, weights, 0, 0, 1.0, 0.0)
        self.call("tanh", y, y)
        self.call("all_l2_norm", norm, y)
        wanted = (x.double() @ weights.double()).tanh()
        torch.testing.assert_close(y, wanted.to(dtype), atol=32 * torch.finfo(dtype).eps, rtol=0)
        torch.testing.assert_close(norm, y.double().norm().to(norm.dtype))

    def test_in_order_with_the_default_stream(self):
        for name in ["float16", "bfloat16", "float32", "float64"]:
            self.check_layer(getattr(self.torch, name))

    def test_on_pytorchs_own_stream(self):
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            self.call("set_stream", c_void_p(self.torch.cuda.current_stream().cuda_stream))
            self.check_layer(self.torch.float32)

    def test_pytorch_reads_hl_memory_with_the_cpus_random_bits(self):
        block = c_void_p()
        self.call("alloc", byref(block), ctypes.c_size_t(4000))
        view = View(block, 10, 100, 100, 0)
        tensor = self.torch.from_dlpack(Exported(self.ctx, view, (2, 0)))
        self.call("rand_uniform", view, c_uint64(5), c_uint64(3))
        self.open(b"cpu")
        on_cpu = self.torch.empty(10, 100)
        self.call("rand_uniform", on_cpu, c_uint64(5), c_uint64(3))
        self.assertEqual(tensor.data_ptr(), block.value)
        self.assertTrue(tensor.cpu().equal(on_cpu))
        with self.assertRaisesRegex(RuntimeError, "tensor is on cuda:0, but ctx is on cpu"):
            self.view(tensor)
