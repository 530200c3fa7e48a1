import numpy as np
import pytest
import torch

from mirrorscope.backbones.pytorch import Stages, map_sides


@pytest.mark.parametrize("name", ["levit_conv_128s", "maxvit_pico_rw_256"])
def test_a_model_with_a_fixed_input_size_takes_any_and_sees_exact_reflections(photo, name):
    stages, seen = Stages(name, None).eval(), []
    stages.body.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    pixels = torch.from_numpy(np.array(photo))
    with torch.no_grad():
        assert len(stages(torch.stack([pixels, pixels.flip(1)]))[-1]) == 2
    torch.testing.assert_close(seen[0][0], seen[0][1].flip(-1), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("device", "contiguous"), [("cpu", False), ("meta", True)])
def test_only_the_cpu_and_cuda_get_channels_last(device, contiguous):
    """The meta device stands in for MPS."""
    stages, seen = Stages("test_resnet", None).eval().to(device), []
    stages.body.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].is_contiguous()))
    stages(torch.zeros(1, 32, 32, 3, device=device))
    assert seen == [contiguous]


def test_loading_a_network_draws_none_of_the_callers_random_numbers():
    before = torch.get_rng_state()
    map_sides.__wrapped__("test_resnet", 32)
    assert torch.equal(torch.get_rng_state(), before)
