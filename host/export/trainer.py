"""A network, prepared for a trainer that is fed raw numbers."""

from fpgafit.export.configuration import Configuration
from fpgafit.golden.trainer.formats import ACTIVATION
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.trainer.image import raw_image
from fpgafit.trainer.model import Model


def with_model(params: TrainerParams, model: Model) -> Configuration:
    """A trainer that predicts with `model`, and resumes from it when told to train."""
    image, topology = raw_image(params, model), model.topology
    constants = {
        "model_inputs": topology.inputs,
        "model_outputs": topology.outputs,
        "model_weights": topology.weights,
        "model_samples": params.capacity(topology),
    }
    notes = [f"Holds a {topology} network, with room for {params.capacity(topology)} samples."]
    notes.append("An input frame is these signed 32-bit words, rounded down:")
    for n, scale in enumerate(model.input_scales):
        name = model.columns[n] if model.columns else f"input {n}"
        notes.append(f"  word {n} = 2^{scale.raw_exponent} * {name}")
        constants[f"input{n}_exponent"] = scale.raw_exponent

    if topology.labelled:
        notes.append("A sample to append, and a reply, end in a class number:")
        notes += [f"  {number} = {label}" for number, label in enumerate(model.labels)]
    for n, scale in enumerate(model.target_scales):
        exponent = scale.exponent - ACTIVATION.fraction
        notes += [
            f"A sample to append goes on with 2^{scale.raw_exponent} * target {n}.",
            f"Its prediction is (word {n} of the reply + {scale.offset}) * 2^{exponent}.",
        ]
        constants |= {
            f"target{n}_exponent": scale.raw_exponent,
            f"output{n}_offset": scale.offset,
            f"output{n}_exponent": exponent,
        }
    return Configuration("trainer", params, image, notes, constants)
