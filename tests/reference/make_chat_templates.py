"""Write chat_templates.json: what Transformers renders from templates that use each thing it adds to Jinja.

Run `python make_chat_templates.py` with transformers and jinja2.
"""

import json
import shutil
import tempfile
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

from transformers import AutoTokenizer

HERE = Path(__file__).parent
# The time that ragwell tells every template.
NOW = datetime(2024, 7, 26)
MESSAGES = [
    {"role": "user", "content": 'Is "Zoë" <b>in</b> & well? 🙂'},
    {"role": "assistant", "content": "Yes,\nshe's in."},
    {"role": "user", "content": "Where?"},
]
CONFIG = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    "bos_token": None,
    "eos_token": "<|im_end|>",
    "pad_token": {"__type": "AddedToken", "content": "<|endoftext|>"},
    "turn_token": "<|im_start|>",
    "extra_special_tokens": {"stop": "<|im_end|>"},
}
TEMPLATES: dict[str, Any] = {
    "generation tags": (
        "{% for m in messages %}\n  {% generation %}\n{{ m.content }}\n  {% endgeneration %}\n"
        "a  {%- generation -%}  b  {%-endgeneration-%}  c\n  {%+ generation +%}\nd{% endgeneration %}{% endfor %}"
    ),
    "a generation block's scope": (
        "{% set x = 1 %}{% generation %}{% set x = 2 %}{{ x }}{% endgeneration %}{{ x }}{{ messages[0].content }}"
    ),
    "generation tags that are text": (
        "{# it's {% generation %} #}{{ '}} {% generation %}' }}{% raw %}{% endgeneration %}{% endraw %}"
        "{% generation %}{{ messages[0].content }}{% endgeneration %}"
    ),
    "dates": "{{ strftime_now('%d %b %Y|%A, %B %-d|%Y-%m-%d %H:%M:%S') }}{{ messages[0].content }}",
    "tools and documents": (
        "{% if tools is not none or documents is not none %}given{% endif %}"
        "{% if tools is iterable and tools | length > 0 %}listed{% endif %}"
        "{% if tools is defined and messages[0].content is sequence %}{{ messages[0].content }}{% endif %}"
    ),
    "tojson": (
        "{{ messages | tojson }}\n{{ messages[0] | tojson(ensure_ascii=true, sort_keys=true) }}\n"
        "{% set x = {'z': [1, 2.5, true, none], 'a': {}, 'm': {3: []} } %}"
        "{{ x | tojson(indent=2) }}{{ x | tojson(separators=(',', ':')) }}{{ x | tojson(false, 0) }}"
    ),
    "special tokens": (
        "{{ bos_token is defined }}{{ eos_token }}{{ pad_token }}{{ turn_token }}{{ stop }}{{ messages[0].content }}"
    ),
    "line endings": "{% for m in messages %}\r\n{{ m.content }}\r\n{% endfor %}\r\n",
    "a list of templates": [
        {"name": "tool_use", "template": "tools"},
        {"name": "default", "template": "{{ messages[0].content }}"},
    ],
    "a map of templates": {"tool_use": "tools", "default": "{{ messages[0].content }}"},
}


def render(template: Any) -> str:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE / "qwen2" / "tokenizer.json", folder)
        Path(folder, "tokenizer_config.json").write_text(json.dumps({**CONFIG, "chat_template": template}))
        tokenizer = AutoTokenizer.from_pretrained(folder)
    with patch("transformers.utils.chat_template_utils.datetime") as clock:
        clock.now.return_value = NOW
        return str(tokenizer.apply_chat_template(MESSAGES, tokenize=False, add_generation_prompt=True))


def main() -> None:
    cases = {name: {"template": template, "prompt": render(template)} for name, template in TEMPLATES.items()}
    reference = {"transformers": version("transformers"), "messages": MESSAGES, "config": CONFIG, "cases": cases}
    (HERE / "chat_templates.json").write_text(json.dumps(reference, indent=2) + "\n")


if __name__ == "__main__":
    main()
