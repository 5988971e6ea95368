"""NVIDIA's DALI, as its own examples load ImageNet, and as a pipeline of one operator."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .libraries import Lazy

dali = Lazy("nvidia.dali")
rand_augment = Lazy("nvidia.dali.auto_aug.rand_augment")

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
# The share of the files that goes to the GPU's own JPEG decoder. The best depends on the machine.
HARDWARE_LOADS = 0.65, 0.8, 1.0


def loader(
    folder: Path, batch: int, threads: int, hardware_load: float, *, augments: bool
) -> Callable[[], Any]:
    """Returns what gives the next batch: a random resized crop, flipped and normalised."""

    def graph() -> Any:
        files, labels = dali.fn.readers.file(file_root=str(folder), random_shuffle=True)
        images = dali.fn.decoders.image_random_crop(
            files,
            device="mixed",
            hw_decoder_load=hardware_load,
            device_memory_padding=211025920,
            host_memory_padding=140544512,
        )
        images = dali.fn.resize(images, size=[224, 224], interp_type=dali.types.INTERP_TRIANGULAR)
        if augments:
            images = rand_augment.rand_augment(images, n=2, m=9, shape=(224, 224))
        mirror = dali.fn.random.coin_flip()
        return dali.fn.crop_mirror_normalize(images, mean=MEAN, std=STD, mirror=mirror), labels

    pipeline = dali.pipeline_def(graph, enable_conditionals=augments)(
        batch_size=batch, num_threads=threads, device_id=0, prefetch_queue_depth=3
    )
    pipeline.build()
    run: Callable[[], Any] = pipeline.run
    return run


def operator(images: Any, graph: Callable[[Any], Any]) -> Callable[[], Any]:
    """Returns what gives the next batch of `graph` on images that stay where they are."""

    def whole() -> Any:
        return graph(
            dali.fn.external_source(lambda: images, device="gpu", layout="HWC", no_copy=True)
        )

    pipeline = dali.pipeline_def(whole)(batch_size=len(images), num_threads=2, device_id=0)
    pipeline.build()
    run: Callable[[], Any] = pipeline.run
    return run


def first_of(outputs: Any) -> Any:
    return outputs[0].as_cpu().at(0)
