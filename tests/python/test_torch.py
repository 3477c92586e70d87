"""PyTorch's own states of a tensor, and gridfold.torch."""

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import gridfold as gf
import gridfold.torch as gft

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

OFFSETS = [1, 3, 3, 6]
KEYS = [2, 0, 2, 0, 3, 2, 3]
GROUPINGS = [
    {},
    {"axis": 1},
    {"axis": (0, -1), "keepdims": True},
    {"offsets": OFFSETS, "empty": 0},
    {"keys": KEYS, "num_keys": 4, "empty": 0},
]


def values(device, dtype=torch.float64):
    return torch.randn(7, 3, 2, dtype=dtype, generator=torch.Generator().manual_seed(0)).to(device)


def test_a_lazily_negated_tensor(torch_device):
    x = torch.tensor([1 + 2j, 3 + 4j], device=torch_device).conj().imag
    assert x.is_neg()
    assert (gf.sum(x), gf.max(gf.together([x])), gf.dot(x.abs(), x), gft.min(x)) == (-6, -2, -20, -4)
    gf.sum(torch.ones(2, 5, device=torch_device), 1, out=x)
    assert x.tolist() == [5, 5]


def test_a_tensor_that_requires_grad_is_read_outside_grad_mode(torch_device):
    x = torch.nn.Parameter(torch.ones(3, device=torch_device))
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            total = gf.sum(x)
            assert gf.sum(x, out=torch.empty_like(total)) == 3
        assert (type(total), total.requires_grad, total.item()) == (torch.Tensor, False, 3)


def test_autograd_learns_that_out_was_written():
    x, factor = torch.ones((), requires_grad=True), torch.ones(())
    product = x * factor
    gf.sum(torch.ones(5), out=factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@pytest.mark.parametrize("grouping", GROUPINGS, ids=str)
@pytest.mark.parametrize("name", ["sum", "mean", "var", "min", "max"])
@pytest.mark.parametrize("leaves_out", [False, True])
def test_gradients_match_differences(torch_device, name, grouping, leaves_out):
    options = grouping | ({"correction": 0.5} if name == "var" else {})
    holes = torch.zeros(7, 3, 2, dtype=torch.float64, device=torch_device)
    if leaves_out:
        holes[4, 1] = holes[0, 2, 1] = torch.nan
        options |= {"nan": "skip", "where": [[True], [True], [False]], "empty": 0}

    def function(x):
        return getattr(gft, name)(x + holes, **options)

    x = values(torch_device).requires_grad_()
    assert torch.equal(function(x), getattr(gf, name)(x.detach() + holes, **options))
    assert torch.autograd.gradcheck(function, x)
    assert torch.autograd.gradgradcheck(function, x, fast_mode=True, nondet_tol=1e-12)


def test_the_first_of_tied_extremes_gets_the_gradient(torch_device):
    x = torch.tensor([1.0, 5, 5, 7, 7], device=torch_device, requires_grad=True)
    gft.max(x, offsets=[0, 3, 5]).sum().backward()
    assert x.grad.tolist() == [0, 1, 0, 1, 0]


def test_gradients_of_half_precision_and_of_nothing(torch_device):
    x = torch.ones(2**17, dtype=torch.float16, device=torch_device, requires_grad=True)
    (gft.mean(x, dtype=torch.float32) * 2**17).backward()
    assert torch.equal(x.grad, x.detach())
    for name in ("mean", "var", "max"):
        nothing = torch.ones(0, 3, device=torch_device, requires_grad=True)
        getattr(gft, name)(nothing, 0, empty=0).sum().backward()
        assert nothing.grad.shape == (0, 3)


def test_operations_without_a_gradient_say_so():
    x = torch.ones(3, requires_grad=True)
    for call in (lambda: gft.norm(x), lambda: gft.dot(x.detach(), x), lambda: gft.sum(gft.each([x]))):
        with pytest.raises(TypeError, match="have gradients"):
            call()
    assert gft.argmax(x) == 0


@pytest.mark.parametrize("total", [gf.sum, gft.sum])
def test_derivatives_that_it_lacks_are_refused(total):
    x = torch.ones(3)
    for transform in (torch.func.grad, torch.func.jacfwd, torch.func.vmap, torch.func.functionalize):
        with pytest.raises(TypeError, match=r"torch\.func|requires grad"):
            transform(total)(x)
    with torch.autograd.forward_ad.dual_level():
        assert total(x) == 3
        with pytest.raises(TypeError, match="forward-mode"):
            total(torch.autograd.forward_ad.make_dual(x, x))


def test_operators_can_be_traced_and_take_any_name_for_a_type():
    assert make_fx(lambda x: gft.sum(x))(torch.ones(3))(torch.full((3,), 2.0)) == 6
    assert {gft.sum(torch.ones(3), dtype=name).dtype for name in (float, "f8", torch.double)} == {torch.float64}


def model(x, offsets, keys):
    loss = gft.var(x * 2, (0, 2), correction=1).sum() + gft.max(x, offsets=offsets, empty=0).sum()
    loss = loss + gft.mean(x, keys=keys, num_keys=4, empty=0, where=x > -1).sum() + gft.sum(x) + gft.min(x, -1).sum()
    y = x.detach()
    rest = gft.dot(y, y[0], -1), gft.norm(gft.together([y, y.half()])), gft.argmin(gft.each([y, -y]))
    return loss, *rest, *gft.describe(y, 0, keepdims=True), gft.dot(y[:, 0, 0], y[:, 1, 1], dtype="float64")


@pytest.mark.parametrize(("backend", "dynamic"), [("inductor", False), ("aot_eager", True)])
def test_it_compiles_as_one_graph(torch_device, backend, dynamic):
    torch.compiler.reset()
    outcomes = []
    for function in (model, torch.compile(model, fullgraph=True, backend=backend, dynamic=dynamic)):
        x = values(torch_device, torch.float32).requires_grad_()
        loss, *rest = function(x, torch.tensor(OFFSETS, device=torch_device), torch.tensor(KEYS, device=torch_device))
        loss.backward()
        outcomes.append((loss, x.grad, rest))
    torch.testing.assert_close(outcomes[1][:2], outcomes[0][:2])
    torch.testing.assert_close(outcomes[1][2], outcomes[0][2], rtol=0, atol=0)
