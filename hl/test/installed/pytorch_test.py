"""Softmax, the norms, losses, top-k and the optimizers, beside PyTorch's in float64."""

import importlib.util
import unittest
from ctypes import c_int64

from ctypes_test import View, WithContext
from support import has_gpu

torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None


@unittest.skipUnless(torch, "no PyTorch")
class OnTheCpu(WithContext):
    device = "cpu"

    def setUp(self):
        self.open(self.device.encode())
        torch.manual_seed(1)

    def types(self):
        """Each type, with the one that it is computed in."""
        for dtype in [torch.float16, torch.bfloat16, torch.float32, torch.float64]:
            yield dtype, torch.promote_types(dtype, torch.float32)

    def normal(self, dtype, *shape):
        return torch.randn(shape, dtype=torch.float64).to(self.device, dtype)

    def leaf(self, tensor):
        return tensor.to("cpu", torch.float64, copy=True).requires_grad_()

    def close(self, got, exact, size=1):
        """`size` is that of the terms behind a result."""
        computed = torch.finfo(torch.promote_types(got.dtype, torch.float32)).eps
        stored = torch.finfo(got.dtype)
        torch.testing.assert_close(
            got.cpu().double(),
            exact.detach().reshape(got.shape),
            rtol=stored.eps + 16 * computed,
            atol=16 * computed * size,
        )

    def test_softmax(self):
        for dtype, _ in self.types():
            for name in ["softmax", "log_softmax"]:
                x, dy, y, dx = self.normal(dtype, 4, 37, 153)
                self.call(name, y, x)
                self.call(name + "_backward", dx, dy, y)
                self.close(y, getattr(torch, name)(self.leaf(x), 1), 8 * (name != "softmax"))
                gradient = getattr(torch.ops.aten, f"_{name}_backward_data")
                self.close(dx, gradient(self.leaf(dy), self.leaf(y), 1, torch.float64), 4)

    def test_norms(self):
        functional = torch.nn.functional
        norms = {
            "layer_norm": (2, lambda x, *weights: functional.layer_norm(x, [153], *weights, 1e-3)),
            "rms_norm": (1, lambda x, gamma: functional.rms_norm(x, [153], gamma, 1e-3)),
            "normalize": (0, lambda x: functional.normalize(x, eps=1e-3)),
        }
        for dtype, wide in self.types():
            for name, (count, formula) in norms.items():
                x, dy, y, dx = self.normal(dtype, 4, 37, 153)
                weights, sums = self.normal(dtype, count, 153), self.normal(wide, count, 153)
                self.call(name, y, x, *weights, 1e-3)
                self.call(name + "_backward", dx, *sums, dy, x, *weights[:1], 1e-3)
                leaves = [self.leaf(tensor) for tensor in [x, *weights]]
                wanted = formula(*leaves)
                wanted.backward(self.leaf(dy))
                self.close(y, wanted, 4)
                for got, leaf in zip([dx, *sums], leaves, strict=True):
                    self.close(got, leaf.grad, 8)

    def test_softmax_cross_entropy(self):
        for dtype, wide in self.types():
            logits, dlogits = self.normal(dtype, 2, 37, 153) * 5
            loss, dloss = self.normal(wide, 2, 37, 1)
            labels = torch.randint(153, (37, 1), dtype=torch.int32, device=self.device)
            labels[::5] = 7
            self.call("softmax_cross_entropy", loss, logits, labels, 7)
            self.call("softmax_cross_entropy_backward", dlogits, dloss, logits, labels, 7)
            leaf = self.leaf(logits)
            criterion = torch.nn.CrossEntropyLoss(ignore_index=7, reduction="none")
            wanted = criterion(leaf, labels.cpu().long().flatten())
            wanted.backward(self.leaf(dloss).flatten())
            self.close(loss, wanted)
            self.close(dlogits, leaf.grad)

    def test_binary_cross_entropy(self):
        for dtype, _ in self.types():
            logits, dloss = self.normal(dtype, 37, 53) * 20, self.normal(dtype, 37, 1)
            targets = torch.rand_like(logits)
            targets[::2] = targets[::2].round()
            loss, dlogits = torch.empty_like(logits), torch.empty_like(logits)
            self.call("binary_cross_entropy_with_logits", loss, logits, targets)
            self.call("binary_cross_entropy_with_logits_backward", dlogits, dloss, logits, targets)
            leaf = self.leaf(logits)
            wanted = torch.nn.BCEWithLogitsLoss(reduction="none")(leaf, self.leaf(targets))
            (wanted * self.leaf(dloss)).sum().backward()
            self.close(loss, wanted, 8)
            self.close(dlogits, leaf.grad)

    def test_mean_squared_error(self):
        for dtype, wide in self.types():
            x, targets = self.normal(dtype, 37, 60)[:, 2:55], self.normal(dtype, 37, 53)
            loss, dx = self.normal(wide, 1), torch.empty_like(targets)
            self.call("mean_squared_error", loss, x, targets)
            self.call("mean_squared_error_backward", dx, torch.full_like(loss, 4096), x, targets)
            leaf = self.leaf(x)
            wanted = torch.nn.functional.mse_loss(leaf, self.leaf(targets))
            (4096 * wanted).backward()
            self.close(loss, wanted)
            self.close(dx, leaf.grad)

    def test_batch_norm(self):
        for dtype, wide in self.types():
            layer = torch.nn.BatchNorm1d(53, eps=1e-3, momentum=0.2, dtype=torch.float64)
            gamma, beta, mean, variance, dgamma, dbeta = self.normal(wide, 6, 53)
            layer.weight.data, layer.bias.data = self.leaf(gamma), self.leaf(beta)
            running = [torch.zeros_like(mean), torch.ones_like(mean)]
            for _ in range(3):
                x, dy, y, dx = self.normal(dtype, 4, 100, 53) + 1
                self.call("batch_norm", y, mean, variance, *running, x, gamma, beta, 0.2, 1e-3)
                self.call("batch_norm_backward", dx, dgamma, dbeta, dy, x, gamma, 1e-3)
                leaf = self.leaf(x)
                layer.zero_grad()
                wanted = layer(leaf)
                wanted.backward(self.leaf(dy))
                self.close(y, wanted)
                self.close(mean, leaf.mean(0))
                self.close(variance, leaf.var(0, correction=0))
                self.close(dx, leaf.grad)
                self.close(dgamma, layer.weight.grad, 100)
                self.close(dbeta, layer.bias.grad)
            self.close(running[0], layer.running_mean)
            self.close(running[1], layer.running_var)
            self.call("batch_norm_inference", y, x, *running, gamma, beta, 1e-3)
            self.close(y, layer.eval()(leaf))

    def test_top_k(self):
        for dtype, _ in self.types():
            for cols, k in [(64, 8), (50257, 50), (3000, 3000)]:
                x = self.normal(dtype, 5, cols)
                x[1, 3] = torch.nan
                values = self.normal(dtype, 5, k)
                indices = torch.empty_like(values, dtype=torch.int32)
                self.call("row_top_k", values, indices, x)
                wanted = x.topk(k).values
                torch.testing.assert_close(values, wanted, rtol=0, atol=0, equal_nan=True)
                order = x.cpu().sort(descending=True, stable=True).indices
                self.assertEqual(indices.tolist(), order[:, :k].tolist())

    def check_optimizer(self, make, step):
        for dtype, wide in self.types():
            weights = self.normal(wide, 37, 53)
            state = torch.zeros(2, 37, 53, dtype=wide, device=self.device)
            leaf = self.leaf(weights)
            optimizer = make([leaf])
            for number in range(1, 11):
                gradient = self.normal(dtype, 37, 53)
                step(weights, state, gradient, c_int64(number))
                leaf.grad = self.leaf(gradient).detach()
                optimizer.step()
            self.close(weights, leaf, 4)

    def test_sgd(self):
        for flag in [False, True]:
            self.check_optimizer(
                lambda p, n=flag: torch.optim.SGD(p, 0.1, 0.9, weight_decay=0.01, nesterov=n),
                lambda w, s, g, _, n=flag: self.call("sgd_step", w, s[0], g, 0.1, 0.9, 0.01, n),
            )

    def test_adam_and_adamw(self):
        for name, peer in [("adam_step", torch.optim.Adam), ("adamw_step", torch.optim.AdamW)]:
            self.check_optimizer(
                lambda p, make=peer: make(p, 0.05, (0.9, 0.999), 1e-3, 0.1),
                lambda w, s, g, t, op=name: self.call(op, w, *s, g, t, 0.05, 0.9, 0.999, 1e-3, 0.1),
            )

    def test_l1_shrink(self):
        for dtype, _ in self.types():
            x, out = self.normal(dtype, 2, 37, 53)
            self.call("l1_shrink", out, x, 0.5)
            self.close(out, torch.nn.functional.softshrink(self.leaf(x), 0.5))

    def test_clip_by_global_norm(self):
        for dtype, wide in self.types():
            for max_norm in [3.0, 1000.0]:
                gradients = [self.normal(dtype, 37, 53), self.normal(wide, 53)]
                leaves = [self.leaf(gradient) for gradient in gradients]
                for leaf in leaves:
                    leaf.grad = leaf.detach().clone()
                norm = self.normal(wide, 1)
                views = (View * 2)(*map(self.view, gradients))
                self.call("clip_by_global_norm", norm, views, 2, max_norm)
                self.close(norm, torch.nn.utils.clip_grad_norm_(leaves, max_norm))
                for gradient, leaf in zip(gradients, leaves, strict=True):
                    self.close(gradient, leaf.grad)


@unittest.skipUnless(has_gpu(), "no GPU")
class OnTheGpu(OnTheCpu):
    device = "cuda:0"
