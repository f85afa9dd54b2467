"""Writes a small Llama-shaped model from the Hugging Face hub in llama.cpp's format, which its packages cannot do.

Usage: to_gguf.py MODEL FILE, with gguf, numpy and huggingface_hub on the path.
"""

from __future__ import annotations

import json
import struct
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

gguf, numpy, hub = (import_module(name) for name in ("gguf", "numpy", "huggingface_hub"))


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Reads a safetensors file as float32. numpy lacks bfloat16, so each number is widened by 16 zero bits."""
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    for name, entry in json.loads(data[8:start]).items():
        if name == "__metadata__":
            continue
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 can be converted.")
        first, last = entry["data_offsets"]
        halves = numpy.frombuffer(data[start + first : start + last], "<u2")
        yield name, (halves.astype("u4") << 16).view("f4").reshape(entry["shape"])


def add_vocabulary(writer: Any, tokenizer: Any, settings: Any) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.CONTROL if at in special else gguf.TokenType.NORMAL for at in range(len(vocabulary))]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(kinds)
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(vocabulary[settings["bos_token"]])
    writer.add_eos_token_id(vocabulary[settings["eos_token"]])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])


def download_json(model: str, name: str) -> Any:
    return json.loads(Path(hub.hf_hub_download(model, name)).read_text("utf-8"))


def main(model: str, out: str) -> None:
    config = download_json(model, "config.json")
    tokenizer = download_json(model, "tokenizer.json")
    settings = download_json(model, "tokenizer_config.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, tokenizer, settings)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(Path(hub.hf_hub_download(model, "model.safetensors"))):
        if count := heads.get(name.split(".")[-2]):
            # Rotary embedding pairs neighbouring rows in llama.cpp, but the two halves of a head in the hub's layout.
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
