import pytest
import torch

from audio_pipeline.speech.int8 import quantise


@pytest.mark.skipif(not torch.cpu._is_vnni_supported(), reason="this CPU keeps its layers in floats")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_loud_frame_costs_the_quiet_ones_no_precision(dtype):
    torch.manual_seed(0)
    layers = torch.nn.Sequential(torch.nn.Linear(256, 96, bias=False), torch.nn.Linear(96, 64)).to(dtype)
    frames = (torch.randn(2, 50, 256) * torch.logspace(-1, 3, 50)[:, None]).to(dtype)
    frames[0, 0] = 0
    with torch.inference_mode():
        exact = layers(frames).float()
        quantise(layers)
        error = (layers(frames).float() - exact).norm(dim=2) / exact.norm(dim=2)
    assert error[0, 0] == 0 and 0 < error.max() < 0.03
