"""The bus writes that put a network into the core."""

import numpy as np

from fpgafit.golden.errors import InputError
from fpgafit.golden.registers import Block, Words
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.golden.trainer.registers import register_map
from fpgafit.trainer.model import Model
from fpgafit.trainer.units import raw_scaling


def host_image(params: TrainerParams, model: Model) -> list[Block]:
    """For a host, which sends activation words: unlike raw numbers, those exist for any data."""
    return _image(params, model, np.zeros(model.topology.columns, np.uint32))


def raw_image(params: TrainerParams, model: Model) -> list[Block]:
    """For a design with no host: the core scales raw numbers, and `command.train` resumes."""
    if limit := params.exceeded(model.topology):
        raise InputError(f"the trainer holds {limit}")
    registers = register_map(params)
    scaling = raw_scaling(model.input_scales + model.target_scales)
    return [*_image(params, model, scaling), registers.setting("method", resume=1)]


def _image(params: TrainerParams, model: Model, scaling: Words) -> list[Block]:
    registers, topology = register_map(params), model.topology
    layers = registers.setting(
        "layers",
        inputs=topology.inputs,
        hidden1=topology.hidden[0],
        hidden2=sum(topology.hidden[1:]),
        outputs=topology.outputs,
        labelled=topology.labelled,
        linear=topology.linear,
    )
    weights = [registers.fill("weights", model.words)] if len(model.words) else []
    return [layers, registers.fill("scaling", scaling), *weights]
