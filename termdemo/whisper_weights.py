"""The Hub's Whisper checkpoints in openai-whisper's modules, and the encoder pass that all users of them share."""

import json
from collections.abc import Callable
from itertools import product
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from whisper.model import AudioEncoder, ModelDimensions, TextDecoder, Whisper

from termdemo.hub import fetch

FILES = ("config.json", "generation_config.json", "model.safetensors")
RENAMES = {
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "layers.": "blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}


def read_dimensions(source: str) -> ModelDimensions:
    config = json.loads((fetch(source, FILES) / "config.json").read_text())
    return ModelDimensions(
        n_mels=config["num_mel_bins"],
        n_audio_ctx=config["max_source_positions"],
        n_audio_state=config["d_model"],
        n_audio_head=config["encoder_attention_heads"],
        n_audio_layer=config["encoder_layers"],
        n_vocab=config["vocab_size"],
        n_text_ctx=config["max_target_positions"],
        n_text_state=config["d_model"],
        n_text_head=config["decoder_attention_heads"],
        n_text_layer=config["decoder_layers"],
    )


def read_alignment_heads(source: str) -> list[tuple[int, int]]:
    """(layer, head) of the cross-attention heads that follow the audio; if none are named, the upper layers' heads."""
    file, size = fetch(source, FILES) / "generation_config.json", read_dimensions(source)
    named = json.loads(file.read_text()).get("alignment_heads", []) if file.exists() else []
    upper = product(range(size.n_text_layer // 2, size.n_text_layer), range(size.n_text_head))
    # A distilled checkpoint may still name its teacher's layers.
    return [(layer, head) for layer, head in named if layer < size.n_text_layer] or list(upper)


def fill(module: nn.Module, source: str, part: str, last_norm: str) -> Any:
    weights = {}
    with safe_open(fetch(source, FILES) / "model.safetensors", "pt") as file:
        for key in file.keys():  # noqa: SIM118
            _, found, name = key.partition(f"{part}.")
            for old, new in {**RENAMES, "layer_norm": last_norm}.items():
                name = name.replace(old, new)
            if found:
                weights[name] = file.get_tensor(key).to(torch.float32, copy=True)  # A view would keep the file mapped.
    module.load_state_dict(weights, assign=True)
    return module.requires_grad_(False).eval()


def load_encoder(source: str) -> Any:
    size = read_dimensions(source)
    module = AudioEncoder(size.n_mels, size.n_audio_ctx, size.n_audio_state, size.n_audio_head, size.n_audio_layer)
    return fill(module, source, "encoder", "ln_post")


def load_decoder(source: str) -> Any:
    size = read_dimensions(source)
    module = TextDecoder(size.n_vocab, size.n_text_ctx, size.n_text_state, size.n_text_head, size.n_text_layer)
    return fill(module, source, "decoder", "ln")


def load_stock_model(source: str) -> Whisper:
    """What `whisper.load_model` gives: the plain path that tests and benchmarks hold ours against."""
    size = read_dimensions(source)
    model = Whisper(size)
    model.encoder, model.decoder = load_encoder(source), load_decoder(source)
    heads = torch.zeros(size.n_text_layer, size.n_text_head, dtype=torch.bool)
    for layer, head in read_alignment_heads(source):
        heads[layer, head] = True
    model.alignment_heads = heads.to_sparse()
    return model


def split_heads(x: Tensor, heads: int) -> Tensor:
    """[batch, time, width] to [batch, head, time, width / heads]."""
    return x.unflatten(-1, (heads, -1)).transpose(1, 2)


def self_attention(block: Any, x: Tensor, attend: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Tensor:
    """A block's self-attention step, with the caller's own masking and caching in `attend(query, key, value)`."""
    normed, layer = block.attn_ln(x), block.attn
    heads = (split_heads(project(normed), layer.n_head) for project in (layer.query, layer.key, layer.value))
    return x + layer.out(attend(*heads).transpose(1, 2).flatten(2))


def feed_forward(block: Any, x: Tensor) -> Tensor:
    return x + block.mlp(block.mlp_ln(x))


def attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
    if mask is not None:  # CUDA takes a mask of another type without complaint, and gives wrong results.
        mask = mask.to(query.dtype)
    if query.dtype == torch.float32 or query.is_cuda:
        return nn.functional.scaled_dot_product_attention(query, key, value, mask)
    # On a processor, the fused kernel is slower in bf16 than two plain products.
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    return (scores if mask is None else scores + mask).softmax(-1) @ value
