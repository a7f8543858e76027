"""Conversion, on a made-up model of one tensor."""

import json

import gguf
import numpy as np
import pytest
from safetensors.numpy import save_file

from coderefine.errors import CoderefineError
from coderefine.model import convert

GRANITE = {
    "model_type": "granite",
    "num_hidden_layers": 1,
    "max_position_embeddings": 64,
    "hidden_size": 4,
    "intermediate_size": 8,
    "num_attention_heads": 1,
    "num_key_value_heads": 1,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1e4,
    "vocab_size": 4,
    "attention_multiplier": 0.25,
    "embedding_multiplier": 12.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 8.0,
}


def describe(folder, config):
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "added_tokens": [{"content": "<end>", "id": 3, "special": True}],
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
    }
    settings = {"bos_token": None, "eos_token": "<end>", "chat_template": "{{ messages }}"}
    for name, content in zip(convert.DESCRIPTIONS, (config, tokenizer, settings), strict=True):
        (folder / name).write_text(json.dumps(content))


def test_granite_keeps_its_scales_and_gets_its_rows_interleaved(tmp_path):
    describe(tmp_path, GRANITE)
    rows = np.arange(16, dtype=np.float32).reshape(4, 4)
    save_file({"model.layers.0.self_attn.q_proj.weight": rows}, tmp_path / "model.safetensors")
    convert.check(tmp_path, "some/granite")
    convert.convert(tmp_path, tmp_path / "out.gguf", lambda done, total: None)
    written = gguf.GGUFReader(tmp_path / "out.gguf")
    scales = ("attention.scale", "embedding_scale", "residual_scale", "logit_scale")
    assert [written.fields[f"granite.{name}"].contents() for name in scales] == [0.25, 12, 0.5, 8]
    assert written.tensors[0].data.tolist() == rows[[0, 2, 1, 3]].tolist()


@pytest.mark.parametrize(
    "change", [{"model_type": "qwen2"}, {"model_type": "llama"}, {"rope_scaling": {"factor": 4}}]
)
def test_a_model_that_would_write_nonsense_is_refused(tmp_path, change):
    describe(tmp_path, GRANITE | change)
    with pytest.raises(CoderefineError, match="other/model has no GGUF file"):
        convert.check(tmp_path, "other/model")
