"""PyTorch under the switch. test_cutile_switch.py runs these in a process of their own."""

import pickle
import threading

import cuda.tile as ct
import pytest
import tilework
import torch
from cutile_kernels import add, copy_2d
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

CPU = torch.profiler.ProfilerActivity.CPU


def test_the_device_is_there():
    assert torch.cuda.is_available()
    assert torch.cuda.device_count() == 1
    assert torch.cuda.get_device_capability() == (12, 0)
    assert torch.cuda.get_device_properties("cuda").multi_processor_count >= 1
    assert torch.cuda.initial_seed() == torch.initial_seed()
    assert torch.cuda.streams.Stream is torch.cuda.Stream
    assert pickle.loads(pickle.dumps(torch.zeros)) is torch.zeros
    with pytest.raises(tilework.Error, match="one GPU"):
        torch.zeros(1, device="cuda:1")
    with pytest.raises(tilework.Error, match="graphs"):
        torch.cuda.CUDAGraph()


def test_streams_and_events():
    stream, start = torch.cuda.Stream(), torch.cuda.Event(enable_timing=True)
    start.record()
    with torch.cuda.device(0), torch.cuda.stream(stream):
        assert torch.cuda.current_stream() is stream
    assert torch.cuda.current_stream() is torch.cuda.default_stream()
    torch.cuda.synchronize()
    assert start.elapsed_time(stream.record_event()) > 0


@pytest.mark.parametrize("device", ["cuda", "cuda:0", 0, torch.device("cuda")])
def test_every_way_to_place_a_tensor(device):
    generator = torch.Generator(device).manual_seed(1)
    made = [
        torch.randn(2, device=device, generator=generator),
        torch.ones(2).new_zeros(2, device=device),
        torch.ones(2, pin_memory=True).to(device, torch.float16) + 1,
        torch.testing.make_tensor(2, device=device, dtype=torch.int32),
        torch.nn.Linear(2, 2, device=device).to(device).cuda().weight,
    ]
    with torch.device(device):
        made.append(torch.ones(2))
    thread = threading.Thread(target=lambda: made.append(torch.ones(2, device=device)))
    thread.start()
    thread.join()
    assert [tensor.is_cuda for tensor in made] == [True] * 7
    assert isinstance(generator, torch.Generator)


def test_the_default_device():
    torch.set_default_device("cuda")
    assert torch.ones(2).is_cuda
    torch.set_default_device("meta")
    assert torch.ones(2).is_meta
    torch.set_default_device(None)


def test_moves_copy_as_on_a_gpu():
    host = torch.zeros(4)
    device = host.cuda()
    before = device.cpu()
    assert device.cuda() is device
    assert device.to(device.device) is device
    assert device[1:].to("cuda").data_ptr() == device[1:].data_ptr()
    device += 1
    torch.as_tensor(host, device="cuda").add_(1)
    assert host.sum() == before.sum() == 0


def test_a_tensor_that_came_from_the_device_is_not_copied_to_it():
    device = torch.zeros(4, device="cuda")
    derived = [device + 0, torch.empty_like(device), device.new_ones(2)]
    derived.append(torch.ones(2, device=device.device))
    with torch.device("cuda"):
        derived.append(torch.ones(2))
    assert all(tensor.cuda() is tensor for tensor in derived)
    hosts = [device.cpu(), torch.ones_like(device.cpu()), torch.from_numpy(device.numpy().copy())]
    assert all(tensor.cuda().data_ptr() != tensor.data_ptr() for tensor in hosts)
    assert torch.vmap(torch.ones_like)(device).sum() == 4


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.bool, torch.float64])
def test_strided_tensors_pass_in_place(dtype):
    source, memory = torch.randn(6, 8).to(dtype).T, torch.zeros(8, 12).to(dtype)
    ct.launch(torch.cuda.current_stream(), (1,), copy_2d, (source, memory[:, 1::2]))
    assert torch.equal(memory[:, 1::2].float(), source.float())
    assert not memory[:, ::2].float().any()


def test_a_tensor_elsewhere_is_refused():
    with pytest.raises(ValueError, match="`source` is not in host memory, but on meta"):
        ct.launch(0, (1,), copy_2d, (torch.ones(2, 2, device="meta"), torch.ones(2, 2)))


def test_kernels_in_forward_and_backward():
    def doubled(x):
        out = torch.empty(x.shape, device="cuda")
        ct.launch(torch.cuda.current_stream(), (1,), add, (x, x, out, 8))
        return out

    class Double(torch.autograd.Function):
        forward = backward = staticmethod(lambda context, x: doubled(x))

    x = torch.ones(8, device="cuda", requires_grad=True)
    Double.apply(x).sum().backward()
    torch.optim.Adam([x]).step()
    assert x.grad.tolist() == [2] * 8


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_products_are_computed_in_f32(dtype):
    a, b = torch.randn(2, 64, 64, device="cuda").to(dtype)
    expected = (a.float() @ b.float()).to(dtype)
    with torch.profiler.profile(activities=[CPU], record_shapes=True) as profile:
        products = [
            a @ b,
            a.mm(b),
            torch.matmul(a, b, out=torch.empty(0, dtype=dtype)),
            torch.bmm(a[None], b[None])[0],
            torch.addmm(torch.zeros_like(a), a, b),
            torch.einsum("ij,jk->ik", a, b),
            linear(a, weight=b.T),
        ]
    for product in products:
        torch.testing.assert_close(product, expected)
    inner = [event for event in profile.events() if event.name.endswith("mm")]
    assert {event.input_dtypes[0] for event in inner} == {"float"}


@pytest.mark.parametrize(
    ("given", "wanted"), [(torch.float16, torch.float32), (torch.float64, torch.float64)]
)
def test_a_product_with_a_stated_type(given, wanted):
    x = torch.full((2, 2), 1025, device="cuda", dtype=given)
    product = torch.mm(x, x, out_dtype=wanted)
    assert (product.dtype, product[0, 0]) == (wanted, 2 * 1025**2)


def test_tf32_products_round_their_factors():
    x = torch.tensor([[1 + 2**-11], [1 + 3 * 2**-11], [-1 - 2**-12], [torch.inf]], device="cuda")
    one = torch.ones(1, 1, device="cuda")
    assert torch.equal(x @ one, x)
    torch.set_float32_matmul_precision("high")
    try:
        assert (x @ one).flatten().tolist() == [1, 1 + 2**-9, -1, torch.inf]
        assert torch.equal(torch.addmm(x, torch.zeros_like(x), one), x)
    finally:
        torch.set_float32_matmul_precision("highest")


def test_the_gradients_of_a_narrow_norm_accumulate_in_f32():
    x = torch.randn(2000, 8, device="cuda", dtype=torch.bfloat16)
    weight, bias = (torch.ones_like(x[0]).requires_grad_() for _ in range(2))
    layer_norm(x, (8,), weight, bias).sum().backward()
    assert bias.grad.tolist() == [2000] * 8


def test_attention_with_only_a_gpus_backend():
    q = torch.randn(1, 2, 8, 16, device="cuda", dtype=torch.float16)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        result = scaled_dot_product_attention(q, q, q)
    wide = q.float()
    torch.testing.assert_close(result, ((wide @ wide.mT / 4).softmax(-1) @ wide).half())


def test_autocast():
    x = torch.ones(2, 2, device="cuda")
    with torch.autocast("cuda"):
        assert (x @ x).dtype == torch.float16
