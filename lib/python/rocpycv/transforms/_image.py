"""The type that marks a tensor as an image, so that it is not taken for a label."""

import torch

try:
    from torchvision.tv_tensors import Image as Image
except ImportError:

    class Image(torch.Tensor):  # type: ignore[no-redef]
        """As with torchvision's, arithmetic on it gives a plain tensor."""

        __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]
