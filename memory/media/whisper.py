"""Fetching the speech model from its maker.

OpenAI publishes it for PyTorch, so whoever downloads it also writes it for CTranslate2, once.
"""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from django.conf import settings

from memory.embedders.bert import TENSORS, Tensors

REVISIONS = {
    "tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
_TOKENIZER, _SIZES, _GENERATION = "tokenizer.json", "config.json", "generation_config.json"


def is_installed() -> bool:
    return find_spec("faster_whisper") is not None


def model_name() -> str:
    return f"openai/whisper-{settings.SPEECH_MODEL}"


def model_folder() -> Path:
    return Path(settings.MODEL_DIR, f"whisper-{REVISIONS[settings.SPEECH_MODEL]}")


def fetch_model(*, download: bool) -> Path:
    folder = model_folder()
    if download and not folder.exists():
        from huggingface_hub import hf_hub_download

        folder.parent.mkdir(parents=True, exist_ok=True)
        # The original is four times the size, and is not kept.
        with TemporaryDirectory(dir=folder.parent) as scratch:
            revision, written = REVISIONS[settings.SPEECH_MODEL], Path(scratch, "written")
            for name in (_TOKENIZER, _SIZES, _GENERATION, TENSORS):
                hf_hub_download(model_name(), name, revision=revision, local_dir=scratch)
            _convert(Path(scratch), written)
            if not folder.exists():  # Another process may have been quicker.
                written.rename(folder)
    if not folder.exists():
        raise FileNotFoundError("it has not been fetched")
    return folder


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from tokenizers import Tokenizer

    sizes, rules = (json.loads((source / name).read_bytes()) for name in (_SIZES, _GENERATION))
    spec = WhisperSpec(
        *(
            sizes[f"{side}_{n}"]
            for side in ("encoder", "decoder")
            for n in ("layers", "attention_heads")
        )
    )
    _Weights(Tensors(source, "model.")).fill(spec)
    spec.config.suppress_ids = rules["suppress_tokens"]
    spec.config.suppress_ids_begin = rules["begin_suppress_tokens"]
    spec.config.alignment_heads = rules["alignment_heads"]
    spec.config.lang_ids = sorted(rules["lang_to_id"].values())
    tokenizer = Tokenizer.from_file(str(source / _TOKENIZER))
    spec.register_vocabulary([tokenizer.id_to_token(n) for n in range(sizes["vocab_size"])])
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    shutil.copy(source / _TOKENIZER, target)


class _Weights:
    """Puts each published tensor where CTranslate2 looks for it."""

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors

    def fill(self, spec: Any) -> None:
        words = self._tensors["decoder.embed_tokens.weight"]
        # Each is quantised in place.
        spec.decoder.embeddings.weight, spec.decoder.projection.weight = words.copy(), words.copy()
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        for side in ("encoder", "decoder"):
            stack = getattr(spec, side)
            stack.position_encodings.encodings = self._tensors[f"{side}.embed_positions.weight"]
            self._norm(stack.layer_norm, f"{side}.layer_norm")
            for number, layer in enumerate(stack.layer):
                name = f"{side}.layers.{number}"
                self._attention(layer.self_attention, f"{name}.self_attn", "qkv")
                if side == "decoder":
                    self._attention(layer.attention, f"{name}.encoder_attn", "q", "kv")
                self._linear(layer.ffn.linear_0, f"{name}.fc1")
                self._linear(layer.ffn.linear_1, f"{name}.fc2")
                self._norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")

    def _attention(self, spec: Any, name: str, *groups: str) -> None:
        for linear, group in zip(spec.linear, groups, strict=False):
            self._linear(linear, *(f"{name}.{letter}_proj" for letter in group))
        self._linear(spec.linear[-1], f"{name}.out_proj")
        self._norm(spec.layer_norm, f"{name}_layer_norm")

    def _linear(self, spec: Any, *names: str) -> None:
        """Several are run as one. Keys have no bias."""
        tensors = self._tensors
        weights = [tensors[f"{name}.weight"] for name in names]
        biases = [
            tensors[f"{name}.bias"]
            if f"{name}.bias" in tensors
            else np.zeros(len(rows), np.float32)
            for name, rows in zip(names, weights, strict=True)
        ]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
