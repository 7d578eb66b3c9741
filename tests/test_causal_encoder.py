import pytest
import torch

from termdemo.scoring.causal_encoder import FrameConvolution


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("frames", [3, 11, 12])
def test_a_frame_convolution_equals_the_plain_one(stride, frames):
    torch.manual_seed(frames)
    convolution, x = torch.nn.Conv1d(6, 4, 3, stride), torch.randn(2, frames, 6)
    torch.testing.assert_close(FrameConvolution(convolution)(x), convolution(x.mT).mT)
