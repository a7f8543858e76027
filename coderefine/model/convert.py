"""Turns a SmolLM or Granite safetensors folder into the GGUF file that llama.cpp loads."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy the bfloat16 that the weights are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from coderefine.errors import CoderefineError

DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE = "chat_template.jinja"  # older models keep it among the tokenizer's settings
_BLOCK = 32  # values that share one scale in Q4_0 and Q8_0
_SMALL = 1024  # narrower models lose too much at four bits, and are quick anyway


class _Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    splitting: list[str]  # the tokenizer's steps before it merges
    splitter: str  # llama.cpp's name for those


_FAMILIES = {
    "llama": _Family(gguf.MODEL_ARCH.LLAMA, ["Digits", "ByteLevel"], "smollm"),
    "smollm3": _Family(gguf.MODEL_ARCH.SMOLLM3, ["Split", "ByteLevel"], "llama-bpe"),
    "granite": _Family(gguf.MODEL_ARCH.GRANITE, ["ByteLevel"], "gpt-2"),
}


def check(folder: Path, name: str) -> None:
    """Refuse other kinds of model, which would load and then write nonsense."""
    config, tokenizer, settings = _descriptions(folder)
    splitting = tokenizer.get("pre_tokenizer") or {}
    steps = splitting.get("pretokenizers", [splitting])
    family = _FAMILIES.get(config.get("model_type", ""))
    if (
        not family
        or config.get("rope_scaling")
        or [step.get("type") for step in steps] != family.splitting
        or not isinstance(settings.get("chat_template"), str)
    ):
        raise CoderefineError(
            f"{name} has no GGUF file, and only SmolLM and Granite 3 chat models can be converted; "
            "name a GGUF repository, such as its name followed by -GGUF."
        )


def convert(folder: Path, out: Path, advance: Callable[[int, int], None]) -> None:
    """Write `out`, calling `advance(done, total)` after each tensor."""
    config, tokenizer, settings = _descriptions(folder)
    family = _FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(out, gguf.MODEL_ARCH_NAMES[family.architecture])
    _add_shape(writer, config)
    writer.add_tokenizer_pre(family.splitter)
    _add_tokenizer(writer, tokenizer, settings)

    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    kinds = gguf.GGMLQuantizationType
    for done, total, source, values in _tensors(folder):
        name = names.get_name(source, try_suffixes=(".weight", ".bias"))
        if name is None:
            continue
        if ".attn_q." in name:
            values = _interleaved(values, config["num_attention_heads"])
        elif ".attn_k." in name:
            values = _interleaved(values, config["num_key_value_heads"])
        if values.ndim == 1 or values.shape[-1] % _BLOCK:
            writer.add_tensor(name, values)
        else:
            fine = not name.startswith("blk.") or config["hidden_size"] < _SMALL
            kind = kinds.Q8_0 if fine else kinds.Q4_0
            writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
        advance(done, total)

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _descriptions(folder: Path) -> list[dict[str, Any]]:
    config, tokenizer, settings = (json.loads((folder / x).read_bytes()) for x in DESCRIPTIONS)
    if (folder / TEMPLATE).exists():
        settings["chat_template"] = (folder / TEMPLATE).read_text("utf-8")
    return [config, tokenizer, settings]


def _tensors(folder: Path) -> Iterator[tuple[int, int, str, NDArray[np.float32]]]:
    def opened(file: Path) -> Any:
        # Anew for each tensor, so that the pages already read do not stay resident.
        return safe_open(file, "np")

    files = sorted(folder.glob("*.safetensors"))
    places = [(file, name) for file in files for name in opened(file).offset_keys()]
    for done, (file, name) in enumerate(places, 1):
        yield done, len(places), name, opened(file).get_tensor(name).astype(np.float32)


def _interleaved(values: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    halves = values.reshape(heads, 2, -1, *values.shape[1:])
    return halves.swapaxes(1, 2).reshape(values.shape)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, tokenizer: dict[str, Any], settings: dict[str, Any]
) -> None:
    added = tokenizer["added_tokens"]
    ids: dict[str, int] = tokenizer["model"]["vocab"] | {x["content"]: x["id"] for x in added}
    tokens = sorted(ids, key=ids.__getitem__)
    types = gguf.TokenType
    whole = {x["content"]: types.CONTROL if x["special"] else types.USER_DEFINED for x in added}
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([whole.get(token, types.NORMAL) for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(ids[settings["bos_token"] or settings["eos_token"]])
    writer.add_eos_token_id(ids[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])
