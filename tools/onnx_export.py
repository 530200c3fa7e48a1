"""Write a small PyTorch network as the ONNX file that the package ships."""

from pathlib import Path

import torch


def save_onnx(
    network: torch.nn.Module,
    example: torch.Tensor,
    names: tuple[str, str],
    free_axes: dict[int, str],
    out: Path,
) -> None:
    """`names` are those of the input and the output."""
    program = torch.onnx.export(
        network.eval().to(memory_format=torch.contiguous_format),
        (example,),
        input_names=names[:1],
        output_names=names[1:],
        dynamic_shapes=(free_axes,),
        opset_version=18,
        verbose=False,
    )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # The exporter notes the path of every source file.
    program.model.graph.metadata_props.clear()
    program.save(out)
