"""Tiny random models of the architectures that termdemo loads, each saved as a Hub repo would be."""

import json
import string

import peft
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

LIVEKIT_TEMPLATE = "{% for m in messages %}<|im_start|><|{{ m.role }}|>{{ m.content }}<|im_end|>{% endfor %}"
SMALL = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}


def chat_model(folder):
    """With the published base's template, in which <|im_end|> is id 2 and is not the end-of-text token."""
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|user|>", "<|assistant|>"]
    vocabulary = {token: index for index, token in enumerate([*special, *sorted(pre_tokenizers.ByteLevel.alphabet())])}
    backend = Tokenizer(models.BPE(vocabulary, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.add_special_tokens(special)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=special[0])
    tokenizer.chat_template = LIVEKIT_TEMPLATE
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(vocab_size=len(vocabulary), initializer_range=0.15, **SMALL)
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def adapter(folder, base):
    torch.manual_seed(1)
    modules = ["q_proj", "k_proj", "v_proj", "o_proj"]
    config = peft.LoraConfig(
        r=16, lora_alpha=32, target_modules=modules, init_lora_weights=False, task_type="CAUSAL_LM"
    )
    peft.get_peft_model(transformers.AutoModelForCausalLM.from_pretrained(str(base)), config).save_pretrained(folder)
    return folder


def whisper(folder):
    torch.manual_seed(0)
    sizes = {
        f"{part}_{name}": size
        for part in ("encoder", "decoder")
        for name, size in (("layers", 2), ("attention_heads", 2), ("ffn_dim", 128))
    }
    config = transformers.WhisperConfig(d_model=32, init_std=0.1, **sizes)
    transformers.WhisperForConditionalGeneration(config).save_pretrained(folder)
    return folder


def wav2vec2(folder):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        conv_dim=[8] * 7, num_conv_pos_embeddings=8, num_conv_pos_embedding_groups=2, **SMALL
    )
    transformers.Wav2Vec2Model(config).save_pretrained(folder)
    return folder


def flaubert(folder):
    folder.mkdir(exist_ok=True)
    letters = [letter + end for letter in string.ascii_lowercase + "'" for end in ("", "</w>")]
    tokens = ["<s>", "</s>", "<pad>", "<unk>", *(f"<special{number}>" for number in range(10)), *letters]
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("")
    transformers.FlaubertTokenizer(str(folder / "vocab.json"), str(folder / "merges.txt")).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.FlaubertConfig(vocab_size=len(tokens), emb_dim=32, n_layers=2, n_heads=2)
    transformers.FlaubertModel(config).save_pretrained(folder)
    return folder
