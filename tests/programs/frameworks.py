"""Correct work in a framework, picked by name. Each prints results that do not vary from run to run."""

import sys
import tempfile


def pytorch():
    import torch
    import torch.distributed as distributed
    from torch import nn

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 30 * 30, 10)
    ).cuda()
    optimiser = torch.optim.Adam(model.parameters(), capturable=True)

    def step(network, images, labels):
        optimiser.zero_grad(set_to_none=False)
        loss = nn.functional.cross_entropy(network(images), labels)
        loss.backward()
        optimiser.step()
        return loss.detach()

    data = torch.utils.data.TensorDataset(torch.randn(64, 3, 32, 32), torch.randint(10, (64,)))
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for batch in torch.utils.data.DataLoader(data, batch_size=16, num_workers=2, pin_memory=True):
            images, labels = (part.cuda(non_blocking=True) for part in batch)
            print(f"loader {step(model, images, labels).item():.3f}")

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        loss = step(model, images, labels)
    for _ in range(3):
        graph.replay()
        print(f"graph {loss.item():.3f}")
    del graph, loss
    torch.cuda.empty_cache()

    with tempfile.TemporaryDirectory() as folder:
        distributed.init_process_group("nccl", init_method=f"file://{folder}/store", rank=0, world_size=1)
        parallel = nn.parallel.DistributedDataParallel(model)
        loss = step(parallel, images, labels)
        distributed.all_reduce(loss, distributed.ReduceOp.AVG)
        print(f"nccl {loss.item():.3f}")
        distributed.destroy_process_group()


def torch_compile():
    import torch

    torch.manual_seed(0)
    x, weights = torch.randn(64, 100, device="cuda"), torch.randn(100, 30, device="cuda", requires_grad=True)
    loss = torch.compile(lambda x, w: torch.softmax(x @ w, 1).square().sum())
    for _ in range(3):
        loss(x, weights).backward()
    print(f"{weights.grad.abs().sum().item():.1f}")


def torch_compile_with_graphs():
    """Its graphs go on using tensors that the allocator has taken back."""
    import torch

    torch.manual_seed(0)
    weights = torch.randn(100, 30, device="cuda", requires_grad=True)
    loss = torch.compile(lambda x, w: torch.softmax(x.sin() @ w, 1).square().sum(1), mode="reduce-overhead")
    scale = torch.compile(lambda y: y.tanh() * 3)
    for rows in (64, 64, 64, 17, 17, 17, 64, 17):
        weights.grad = None
        losses = loss(torch.randn(rows, 100, device="cuda"), weights)
        print(f"{scale(losses.detach()).sum().item():.2f}")
        losses.sum().backward()
        print(f"{weights.grad.abs().sum().item():.1f}")


def hugging_face():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    shape = {"hidden_size": 128, "intermediate_size": 344, "num_hidden_layers": 2, "num_attention_heads": 4}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=1001, **shape)).cuda()
    tokens = torch.randint(3, 1001, (3, 17), device="cuda")
    mask = torch.ones_like(tokens)
    print(model.generate(tokens, attention_mask=mask, max_new_tokens=8, do_sample=False, pad_token_id=0).tolist())
    optimiser = torch.optim.AdamW(model.train().parameters(), lr=1e-3)
    for _ in range(3):
        optimiser.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimiser.step()
        print(f"{loss.item():.1f}")


def numba():
    import numpy

    numpy.row_stack = numpy.vstack  # numba-cuda imports this name, which NumPy 2.5 dropped
    from numba import cuda

    @cuda.jit
    def transpose(a, b):
        i, j = cuda.grid(2)
        if i < a.shape[0] and j < a.shape[1]:
            b[j, i] = a[i, j]

    a, b = cuda.to_device(numpy.arange(600.0).reshape(20, 30)), cuda.device_array((30, 20))
    transpose[(16, 16), (8, 8)](a, b)
    print(b.copy_to_host()[7].sum())


def jax():
    import jax
    import jax.numpy as jnp

    assert jax.default_backend() == "gpu"
    x = jnp.linspace(0, 1, 64 * 32).reshape(64, 32)

    @jax.jit
    def step(w):
        return w - 0.01 * jax.grad(lambda w: jnp.mean(jnp.tanh(x @ w) ** 2))(w)

    w = jnp.full((32, 8), 0.05)
    for _ in range(5):
        w = step(w)
    print(f"{float(jnp.sort(w.ravel()).sum()):.2f}")


def cupy():
    import cupy

    source = """extern "C" __global__ void square(float* x, int n) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) x[i] *= x[i];
    }"""
    x = cupy.arange(1000, dtype=cupy.float32) / 1000
    with cupy.cuda.Stream() as stream:
        cupy.RawKernel(source, "square")((4,), (256,), (x, cupy.int32(1000)))
        stream.synchronize()
    print(f"{float(x.sum()):.2f} {float((x.reshape(10, 100) @ x.reshape(100, 10))[3, 4]):.2f}")


def triton():
    import torch
    from triton_kernel import double

    x = torch.arange(1000, dtype=torch.float32, device="cuda")
    for _ in range(3):
        double[(4,)](x, 1000, BLOCK=256)
    print(x.sum().item())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
