#!/usr/bin/env python3
"""Ask whether the live adapter's exports answer as ragwell does, and print the result as a line of JSON.

The same prompts go greedily to ragwell, to PEFT in f32, and to a private Ollama, with the merged model and, given
--base-gguf, with the GGUF adapter. ragwell without the adapter is the control. Rounding to 8 bits settles near ties
differently, so ragwell answers in f32 too. It needs torch, transformers and peft.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import torch
from peft import PeftModel
from running_daemon import Client, Json, RequestFailed, on_a_copy, print_json, read_rows, serving, wait_for
from transformers import AutoModelForCausalLM, AutoTokenizer

Conversation = list[dict[str, str]]

REPLY_TOKENS = 32
DIFFERENCES_SHOWN = 5


def conversation(row: Json) -> Conversation:
    """In the words of ragwell's own prompt, which the adapter was trained on."""
    passages = (": ".join(filter(None, [one.get("title"), one["text"]])) for one in row["contexts"])
    request = f"Answer with a short phrase from the text above.\nQuestion: {row['question'].strip()}"
    return [{"role": "user", "content": "\n\n".join([*passages, request])}]


def ragwell_replies(client: Client, model: str, conversations: Sequence[Conversation]) -> list[str]:
    body = {"model": model, "temperature": 0, "max_tokens": REPLY_TOKENS}
    replies = (client.call("POST", "/v1/chat/completions", body | {"messages": one}) for one in conversations)
    return [reply["choices"][0]["message"]["content"].strip() for reply in replies]


def peft_replies(base: str, adapter: Path, conversations: Sequence[Conversation]) -> list[str]:
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base, dtype=torch.float32), adapter).eval()
    replies = []
    for messages in conversations:
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, return_dict=True, return_tensors="pt"
        )
        ids = model.generate(
            **prompt,
            max_new_tokens=REPLY_TOKENS,
            do_sample=False,
            repetition_penalty=1.0,
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=tokenizer.eos_token_id,
        )
        replies.append(tokenizer.decode(ids[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True).strip())
    return replies


def already_downloaded(model: str) -> str:
    """ragwell's copy of a hub model, if it has one."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("RAGWELL_CACHE_DIR") or caches / "ragwell", "models", model)
    return str(folder) if folder.is_dir() else model


class Ollama(Client):
    def __init__(self, program: str, home: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            super().__init__(f"127.0.0.1:{free.getsockname()[1]}")
        self.program = program
        own = {"HOME": str(home), "OLLAMA_MODELS": str(home / "models"), "OLLAMA_HOST": self.address}
        self.environment = os.environ | own | {"OLLAMA_NO_CLOUD": "1"}

    @contextmanager
    def running(self) -> Iterator[None]:
        quiet = subprocess.DEVNULL
        with subprocess.Popen([self.program, "serve"], env=self.environment, stdout=quiet, stderr=quiet) as server:
            try:
                wait_for(self.version, 60, "Ollama to start")
                yield
            finally:
                server.terminate()

    def version(self) -> str:
        return str(self.call("GET", "/api/version")["version"])

    def replies(self, modelfile: Path, conversations: Sequence[Conversation]) -> list[str]:
        """Only the length is set here, so that the Modelfile's own template and sampling are what is compared."""
        name = modelfile.name.lower()
        command = [self.program, "create", name, "--file", str(modelfile)]
        created = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if created.returncode:
            sys.exit(f"error: Ollama refuses {modelfile.name}: {created.stderr[-500:]}")
        body = {"model": name, "stream": False, "options": {"num_predict": REPLY_TOKENS}}
        replies = (self.call("POST", "/api/chat", body | {"messages": one}) for one in conversations)
        return [reply["message"]["content"].strip() for reply in replies]


def with_adapter(modelfile: Path, base: Path, adapter: Path) -> Path:
    """The same Modelfile, with the adapter beside the base model instead of merged into it."""
    kept = [line for line in modelfile.read_text(encoding="utf-8").splitlines() if not line.startswith("FROM ")]
    changed = modelfile.with_name("Unmerged")
    changed.write_text("\n".join([f"FROM {base.resolve()}", f"ADAPTER {adapter}", *kept, ""]), encoding="utf-8")
    return changed


def agreement(expected: Sequence[str], replies: Sequence[str]) -> Json:
    different = [pair for pair in zip(expected, replies, strict=True) if pair[0] != pair[1]]
    return {"equal": round(1 - len(different) / len(expected), 3), "differences": different[:DIFFERENCES_SHOWN]}


def compare(options: argparse.Namespace, conversations: Sequence[Conversation], folder: Path) -> Json:
    peft, gguf_adapter, merged = folder / "peft", folder / "adapter.gguf", folder / "merged"
    with on_a_copy(options.program, options.data_dir, []) as program:
        adapter, model = program.run("adapters", "list")["active"], program.run("settings")["model"]
        if not adapter:
            sys.exit("error: the data folder has no live adapter")
        program.run("adapters", "export", peft)
        program.run("adapters", "export", gguf_adapter)
        program.run("adapters", "export", merged, "--merged")
        with serving(program) as daemon:
            expected = ragwell_replies(daemon, "ragwell-chat", conversations)
            control = ragwell_replies(daemon, "ragwell-base", conversations)
    with on_a_copy(options.program, options.data_dir, ["quantization=f32"]) as program, serving(program) as daemon:
        unrounded = ragwell_replies(daemon, "ragwell-chat", conversations)

    replies = {"peft": peft_replies(already_downloaded(model), peft, conversations)}
    ollama = Ollama(options.ollama, folder)
    with ollama.running():
        versions = {name: version(name) for name in ["peft", "torch", "transformers"]} | {"ollama": ollama.version()}
        replies["ollama_merged"] = ollama.replies(merged / "Modelfile", conversations)
        if options.base_gguf:
            unmerged = with_adapter(merged / "Modelfile", options.base_gguf, gguf_adapter)
            replies["ollama_adapter"] = ollama.replies(unmerged, conversations)
    return {
        "model": model,
        "adapter": adapter,
        "prompts": len(conversations),
        **{name: agreement(expected, given) for name, given in replies.items()},
        "peft_beside_f32": agreement(unrounded, replies["peft"]),
        "ollama_beside_peft": agreement(replies["peft"], replies["ollama_merged"]),
        "base": {"equal": agreement(expected, control)["equal"]},
        "versions": versions,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, metavar="PROGRAM")
    parser.add_argument("data_dir", type=Path, metavar="DATA_DIR")
    parser.add_argument("questions", type=Path, metavar="QUESTIONS", help="a JSON Lines file with `contexts`")
    parser.add_argument("--count", type=int, default=50, metavar="N", help="prompts (default: 50)")
    parser.add_argument("--ollama", default="ollama", metavar="PROGRAM", help="if it is not on the PATH")
    parser.add_argument("--base-gguf", type=Path, metavar="FILE", help="to put the GGUF adapter on")
    options = parser.parse_args()
    if not shutil.which(options.ollama):
        parser.error(f"cannot find {options.ollama}; give --ollama")
    rows = [row for row in read_rows(options.questions) if row.get("contexts")]
    if not 1 <= options.count <= len(rows):
        parser.error(f"--count must be from 1 to the {len(rows)} rows that have `contexts`")
    try:
        with tempfile.TemporaryDirectory() as folder:
            print_json(compare(options, [conversation(row) for row in rows[: options.count]], Path(folder)))
    except (RequestFailed, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
