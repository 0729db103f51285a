"""The exchange unit: the dual simplex method for the minimax fit."""
