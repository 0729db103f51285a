"""The trainer core: back-propagation with a sample in each lane and one stream of weights."""
