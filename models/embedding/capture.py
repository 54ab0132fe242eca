"""A training step replayed as one CUDA graph, since launching its kernels one by one takes longer than running them."""

from collections.abc import Callable

import torch

from models.embedding.batches import Batch

STEPS_BEFORE_CAPTURE = 3


class FixedBatch:
    """Memory of one shape that batches are copied into. Unused places for answers have no weight."""

    def __init__(self, like: Batch) -> None:
        self.room = 2 * len(like.answers)
        by_query = (torch.zeros_like(tensor) for tensor in (like.subjects, like.relations, like.counts))
        by_answer = (tensor.new_zeros(self.room) for tensor in (like.rows, like.answers, like.weights))
        self.batch = Batch(*by_query, *by_answer)

    def fill(self, batch: Batch) -> None:
        self.batch.weights.zero_()
        for fixed, tensor in zip(self.batch, batch, strict=True):
            fixed[: len(tensor)].copy_(tensor)


class CapturedStep:
    """Runs `step` for a few batches, then replays it. A batch with more answers than fit is run in the plain way."""

    def __init__(self, step: Callable[[Batch], None]) -> None:
        self.step, self.taken = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        self.fixed: FixedBatch | None = None

    def __call__(self, batch: Batch) -> None:
        self.taken += 1
        if self.fixed is None and self.taken > STEPS_BEFORE_CAPTURE:
            self.fixed = FixedBatch(batch)
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.step(self.fixed.batch)
        if self.fixed and len(batch.answers) <= self.fixed.room:
            self.fixed.fill(batch)
            self.graph.replay()
            return
        # CUDA requires that the steps before a capture run on a stream other than the default one.
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            self.step(batch)
        torch.cuda.current_stream().wait_stream(self.stream)
