"""Types of the scripts' options. `peft_baseline.py` has its own, since the GPU bundle takes it alone."""

import argparse


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value
