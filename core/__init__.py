"""The mathematics of ranking by ratings: arrays in, arrays and small result objects out."""

from core.board import Board
from core.error_model import expected_kl
from core.pundit import top_k_probabilities
from core.required import required_ratings

__all__ = ["Board", "expected_kl", "required_ratings", "top_k_probabilities"]
