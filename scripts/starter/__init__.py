"""The parts of `train_starter.py`."""
