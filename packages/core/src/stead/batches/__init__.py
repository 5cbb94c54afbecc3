"""Doing one task for each row of a file, as a run that can be resumed."""

from stead.batches.batch import Batch
from stead.batches.recalling import write_results
from stead.batches.results import RowResult

__all__ = ["Batch", "RowResult", "write_results"]
