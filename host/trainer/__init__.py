"""Train a network on the core, and run it there."""

from fpgafit.trainer.api import train
from fpgafit.trainer.network import Network, load_network

__all__ = ["Network", "load_network", "train"]
