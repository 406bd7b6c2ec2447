#!/usr/bin/env python3
"""Time one LoRA training step in PyTorch, Transformers and PEFT, and print the result as a line of JSON.

The weights and token ids are random, so only a model's config.json is needed. A step covers four prompts. In `sft`
each has one answer; in `dpo` each has two, and the time includes scoring them with the adapter disabled.
"""

import argparse
import ctypes
import json
import platform
import resource
import statistics
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM

PROMPTS_PER_STEP = 4
ANSWER_TOKENS = 16
DPO_BETA = 0.1
PROJECTIONS = ["q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"]
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
MIB = 2**20


def positive(text: str) -> int:
    value = int(text)
    if value < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("workload", choices=list(WORKLOADS))
    parser.add_argument("config", type=Path, metavar="CONFIG_JSON")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="where the model is built")
    parser.add_argument("--steps", type=positive, default=4, metavar="N", help="timed steps, after one to warm up")
    parser.add_argument("--prompt-tokens", type=positive, default=496, metavar="N", help="length of each prompt")
    parser.add_argument(
        "--micro-batch", type=int, choices=range(1, PROMPTS_PER_STEP + 1), default=1, help="prompts per forward pass"
    )
    return parser.parse_args()


def reuse_host_memory() -> None:
    """By default glibc unmaps large tensors when they are freed, and mapping them again would slow the baseline."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)


def read_config(path: Path) -> Any:
    try:
        return AutoConfig.for_model(**json.loads(path.read_text(encoding="utf-8")))
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"error: cannot read {path} as a model's config: {error}")


def build_model(config: Any, device: str) -> Any:
    lora = LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, lora_dropout=0.0, target_modules=PROJECTIONS)
    with torch.device(device):
        base = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16, attn_implementation="sdpa")
        # This keeps the adapter in f32 beside the bf16 base.
        return get_peft_model(base, lora, autocast_adapter_dtype=True).train()


def random_batch(vocab_size: int, prompt_tokens: int, answers: int, device: str) -> Any:
    """Token ids of shape (prompt, answer, position), where the answers to a prompt all start with that prompt."""
    prompts = torch.randint(vocab_size, (PROMPTS_PER_STEP, 1, prompt_tokens), device=device)
    endings = torch.randint(vocab_size, (PROMPTS_PER_STEP, answers, ANSWER_TOKENS), device=device)
    return torch.cat([prompts.expand(-1, answers, -1), endings], dim=-1)


def answer_log_probs(model: Any, ids: Any) -> Any:
    """The log-probability of each whole answer, of shape (prompt, answer)."""
    rows = ids.flatten(0, 1)
    with torch.autocast(ids.device.type, dtype=torch.bfloat16):
        # Logits over the prompt would cost time and memory that the loss does not need.
        logits = model(input_ids=rows, use_cache=False, logits_to_keep=ANSWER_TOKENS + 1).logits[:, :-1]
    per_token = logits.float().log_softmax(-1).gather(-1, rows[:, -ANSWER_TOKENS:, None])
    return per_token.sum((1, 2)).view(ids.shape[:2])


def sft_backward(model: Any, micro_batches: list[Any]) -> None:
    for ids in micro_batches:
        loss = -answer_log_probs(model, ids).sum() / (PROMPTS_PER_STEP * ANSWER_TOKENS)
        loss.backward()


def dpo_backward(model: Any, micro_batches: list[Any]) -> None:
    # Switching the adapter walks every module, so it is done once a step.
    with torch.no_grad(), model.disable_adapter():
        references = [answer_log_probs(model, ids) for ids in micro_batches]
    for ids, reference in zip(micro_batches, references, strict=True):
        chosen, rejected = (answer_log_probs(model, ids) - reference).unbind(1)
        loss = -torch.nn.functional.logsigmoid(DPO_BETA * (chosen - rejected)).sum() / PROMPTS_PER_STEP
        loss.backward()


# The answers to each prompt, and the function that accumulates a step's gradients.
WORKLOADS = {"sft": (1, sft_backward), "dpo": (2, dpo_backward)}


def clock(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def time_steps(model: Any, args: argparse.Namespace) -> list[float]:
    answers, backward = WORKLOADS[args.workload]
    adapter = [parameter for parameter in model.parameters() if parameter.requires_grad]
    # Fused, as in the Transformers trainer.
    optimizer = torch.optim.AdamW(adapter, lr=1e-4, weight_decay=0.0, fused=True)
    seconds = []
    for _ in range(1 + args.steps):
        batch = random_batch(model.config.vocab_size, args.prompt_tokens, answers, args.device)
        start = clock(args.device)
        backward(model, list(batch.split(args.micro_batch)))
        torch.nn.utils.clip_grad_norm_(adapter, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(clock(args.device) - start)
    return seconds[1:]


def peak_rss_mb() -> int:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit // MIB


def main() -> None:
    args = parse_arguments()
    on_gpu = args.device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        sys.exit("error: PyTorch finds no CUDA device; pass --device cpu to time the CPU")
    if not on_gpu:
        reuse_host_memory()
    torch.manual_seed(0)
    seconds = time_steps(build_model(read_config(args.config), args.device), args)
    result = {
        "workload": args.workload,
        "device": torch.cuda.get_device_name() if on_gpu else "cpu",
        "prompt_tokens": args.prompt_tokens,
        "micro_batch": args.micro_batch,
        "seconds_per_step": round(statistics.median(seconds), 4),
        "peak_rss_mb": peak_rss_mb(),
        "peak_gpu_mb": torch.cuda.max_memory_allocated() // MIB if on_gpu else None,
        "peak_gpu_reserved_mb": torch.cuda.max_memory_reserved() // MIB if on_gpu else None,
    }
    print(json.dumps(result | {name: version(name) for name in ["peft", "torch", "transformers"]}))


if __name__ == "__main__":
    main()
