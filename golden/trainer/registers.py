"""The trainer's registers and memory windows."""

from functools import cache

from fpgafit.golden.registers import Access, CoreKind, Field, Image, Register, RegisterMap, Window
from fpgafit.golden.trainer import formats as f
from fpgafit.golden.trainer.params import TrainerParams
from fpgafit.golden.trainer.recipe import FIRST_SEED, Outcome, Rule, Settings

EPOCH_BITS = 20
CYCLE_BITS = 40

FLAGS = (
    Field("too_large", 1, "A job was started on a network with more weights than the core holds."),
    Field("bad_label", 1, "A sample was dropped because its label is not one of the classes."),
    Field("clipped", 1, "A scaled input or target lay beyond ±8 and was saturated."),
)


@cache
def register_map(params: TrainerParams) -> RegisterMap:
    windows = (
        Window(
            "scaling",
            "A word for each input, then each target: x = ⌊raw · 2^-shift⌋ - offset, with a signed "
            "offset in bits 26:0 and a signed shift in bits 31:27.",
            params.max_columns,
        ),
        Window(
            "weights",
            "A weight in bits 15:0 of each word (Q5.10): layer by layer, unit by unit, bias first.",
            params.max_weights,
            Access.READ_WRITE,
        ),
    )
    registers = (*_data(params), *_settings(params), *_results(params))
    return RegisterMap(CoreKind.TRAINER, params, registers, windows, FLAGS)


def constants(params: TrainerParams) -> dict[str, int]:
    """What firmware needs besides the registers."""
    return {
        "MAX_WEIGHTS": params.max_weights,
        "MAX_SAMPLES": params.max_samples,
        "OUTPUT_FRACTION_BITS": f.ACTIVATION.fraction,
        "WEIGHT_FRACTION_BITS": f.WEIGHT.fraction,
        "SCALING_SHIFT_POSITION": f.OFFSET_BITS,
    }


def has_weights(registers: RegisterMap, image: Image | None) -> bool:
    """Whether a core with `image` baked in can predict from reset."""
    return any(
        registers.find(block.address) is registers.windows["weights"] for block in image or ()
    )


def _count(name: str, most: int, doc: str, least: int = 1, reset: int = 0) -> Field:
    return Field(name, most.bit_length(), doc, reset, minimum=least, maximum=most)


def _data(params: TrainerParams) -> tuple[Register, ...]:
    layers = (
        _count("inputs", params.max_inputs, "Inputs."),
        _count("hidden1", params.max_hidden, "Units in the first hidden layer."),
        _count("hidden2", params.max_hidden, "Units in the second; 0 if there is none.", least=0),
        _count("outputs", params.max_outputs, "Outputs."),
        Field("labelled", 1, "A sample ends in a class number, not a target for each output."),
        Field("linear", 1, "The outputs have no sigmoid."),
    )
    retain = _count(
        "retain",
        params.max_samples,
        "Keep at most this many samples, the newest. Writing it forgets the samples.",
        reset=params.max_samples,
    )
    append = Field("append", 1, "Input frames are samples to store, not inputs to predict from.")
    command = (
        Field("train", 1, "Train on the stored samples."),
        Field("forget", 1, "Forget the stored samples."),
    )
    return (
        Register("layers", "The network. Writing it forgets the weights and the samples.", layers),
        Register.of(retain, Access.WRITE_ONLY),
        Register.of(append),
        Register("command", "Write 1 to act.", command, Access.COMMAND),
    )


def _settings(params: TrainerParams) -> tuple[Register, ...]:
    default = Settings()
    method = (
        Field("rule", 2, "The training rule.", default.rule, choices=Rule),
        Field("resume", 1, "Start from the weights in the core, and never from random ones."),
        Field("hurry", 1, "After `max_epochs`, keep the last weights without measuring their E."),
    )
    batch_size = min(default.batch_size, params.max_samples)
    fields = (
        Field("goal", 31, "Stop when E is below this IEEE single; with 0, when it settles."),
        Field("max_epochs", EPOCH_BITS, "Stop after this many epochs.", default.max_epochs),
        _count("batch_size", params.max_samples, "Samples in a step.", reset=batch_size),
        Field("seed", f.RANDOM_BITS, "Starts the random weights' sequence.", FIRST_SEED, minimum=1),
        Field("log_step", f.LOG.width, "log₂ of β, or of `simple`'s rate (Q5.10).", signed=True),
        Field("power", f.POWER.width, "1/r (Q3.12).", default.power),
        Field("report_every", 8, "Send the errors of this many epochs as a frame; 0 for none."),
    )
    return (
        Register("method", "How to train.", method, Access.WRITE_ONLY),
        *(Register.of(field, Access.WRITE_ONLY) for field in fields),
    )


def _results(params: TrainerParams) -> tuple[Register, ...]:
    fields = (
        Field("samples", params.sample_bits, "Samples stored."),
        Field("outcome", 3, "Why the last training run stopped.", choices=Outcome),
        Field(
            "error",
            31,
            "E of the weights that it left, as an IEEE single; infinity if not measured.",
        ),
        Field("epochs", EPOCH_BITS, "Its epochs, restarts included."),
        Field("steps", 32, "Its weight updates, restarts included, modulo 2³²."),
        Field(
            "cycles", 32, "Cycles of work since `control.clear`, waits for the streams left out."
        ),
        Field("cycles_high", CYCLE_BITS - 32, "The count's upper bits."),
    )
    return tuple(Register.of(field, Access.READ_ONLY) for field in fields)
