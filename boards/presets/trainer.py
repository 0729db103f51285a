"""The trainer core that each board gets, smallest first."""

from fpgafit.golden.trainer.params import TrainerParams

PRESETS = {
    "icebreaker": TrainerParams(
        lanes=2,
        lane_words=8192,
        max_weights=512,
        max_samples=1023,
        max_inputs=31,
        max_hidden=31,
        max_outputs=7,
        spram=True,
        fast_clock=False,
    ),
    "ulx3s-25f": TrainerParams(
        lanes=16,
        lane_words=2048,
        max_weights=2048,
        max_samples=4095,
        max_inputs=64,
        max_hidden=64,
        max_outputs=16,
    ),
    "ulx3s-85f": TrainerParams(
        lanes=64,
        lane_words=2048,
        max_weights=4096,
        max_samples=16383,
        max_inputs=128,
        max_hidden=128,
        max_outputs=32,
    ),
}
