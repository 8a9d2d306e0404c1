"""A PyTorch training step, and torch.profiler's view of it."""

import collections
import json
import pathlib
import tempfile

import torch


class Perceptron:
    def __init__(self):
        layers = [torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 8)]
        self.model = torch.nn.Sequential(*layers).cuda()
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.01)
        self.batch = torch.randn(16, 64, device="cuda")
        self.step(read_loss=True)
        torch.cuda.synchronize()

    def step(self, read_loss=False):
        self.optimizer.zero_grad()
        with torch.profiler.record_function("forward"):
            loss = self.model(self.batch).sum()
        loss.backward()
        self.optimizer.step()
        if read_loss:
            loss.item()


def kernels_under_torch(function):
    """Their counts by name, without the spaces in which demanglers differ."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        function()
        torch.cuda.synchronize()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        events = json.loads(pathlib.Path(file.name).read_text())["traceEvents"]
    names = [event["name"] for event in events if event.get("cat") == "kernel"]
    return dict(collections.Counter(name.replace(" ", "") for name in names))


def kernels_in(trace):
    table = trace.table("cuda_gpu_kern_sum")
    return {row["Name"].replace(" ", ""): row["Instances"] for row in table}
