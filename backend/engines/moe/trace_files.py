"""Traces as files: the one that we write (trace format 1), and those that people bring."""

import base64
import json
from typing import Any

import numpy as np

from backend.core.contract import config
from backend.core.contract.errors import InputError, quote
from backend.core.contract.numerals import counted, number
from backend.core.contract.settings import Upload
from backend.core.data.reading.text import decode
from backend.engines.moe import traces
from backend.engines.moe.method import Scores
from backend.engines.moe.outputs import MoeTraceRow
from backend.engines.moe.traces import RouterTrace

MOST_LAYERS, MOST_EXPERTS = 256, 1024
_DTYPES = {
    "F64": "<f8",
    "F32": "<f4",
    "F16": "<f2",
    "BF16": "<u2",
    "I64": "<i8",
    "I32": "<i4",
    "I16": "<i2",
    "I8": "i1",
    "U8": "u1",
    "BOOL": "?",
}
_SYNONYMS = {
    "router_logits": "logits",
    "router_scores": "scores",
    "attention_mask": "mask",
    "num_experts_per_tok": "top_k",
    "topk": "top_k",
}


def pack(scores: Scores, top_k: int, tokens: list[str]) -> MoeTraceRow:
    """Pack a trace as one JSON object. As decimals, its scores would take four times the room."""
    return {
        "trace_format": 1,
        "top_k": top_k,
        "tokens": tokens,
        "shape": list(scores.shape),
        "float16": base64.b64encode(scores.astype("<f2").tobytes()).decode(),
    }


def read(upload: Upload) -> RouterTrace:
    """Open a trace, leaving out its padding."""
    fields = _fields(upload)
    scores = _scores(fields)
    _, count, experts = scores.shape
    top_k = _array(fields, "top_k") if "top_k" in fields else np.empty(0)
    if top_k.size != 1 or top_k.item() not in range(1, experts + 1):
        raise InputError(
            f"The trace needs top_k, the experts per token: a whole number from 1 to {experts}."
        )
    tokens = fields.get("tokens") or []
    if not isinstance(tokens, list) or len(tokens) not in (0, count):
        raise InputError(f"The trace's tokens must be a list of {number(count)}, one for each row.")
    mask = _array(fields, "mask").ravel() if "mask" in fields else np.ones(count)
    if len(mask) != count or not np.isin(mask, (0, 1)).all() or not mask.any():
        raise InputError(
            "The trace's mask must hold a 1 or (for padding) a 0 for its "
            f"{counted(count, 'token')}, and at least one 1."
        )
    scores = _as_softmax(scores[:, mask == 1], logits="scores" not in fields)
    notes = [
        f"The file is one batch of {counted(scores.shape[1], 'token')}, whatever Batch size says."
    ]
    if padding := count - scores.shape[1]:
        notes.append(f"Padding takes no capacity: {number(padding)} left out.")
    return RouterTrace(
        [_text(token) for token, kept in zip(tokens, mask, strict=False) if kept],
        scores,
        traces.dropless_routing(scores, int(top_k.item())),
        upload.source,
        tuple(notes),
    )


def _text(token: Any) -> str:
    """A token as short, valid Unicode text."""
    return str(token)[:100].encode(errors="replace").decode()


def _fields(upload: Upload) -> dict[str, Any]:
    """The fields of a trace file or of a saved result's trace, under our names for them."""
    content, name = upload.content, quote(upload.name)
    if content[8:9] == b"{" and not any(content[4:8]):  # safetensors: a length, then a JSON header
        found = _safetensors_fields(upload)
    elif content.startswith((b"PK\x03\x04", b"\x93NUMPY", b"\x80")):
        raise InputError(f"The file {name} is not a trace. Save one as JSON or safetensors.")
    else:
        text = decode(upload)[0]
        config.TRACE.check(text.count(",") / 1.1, "The trace")  # before its numbers are parsed
        try:
            found = json.loads(text)
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise InputError(f"The file {name} is not a trace in JSON: {reason}.") from None
    if isinstance(found, dict) and "experiment" in found:
        try:
            found = found["tables"]["trace"][0]
        except (LookupError, TypeError):
            raise InputError("This result holds no trace. Those of moe.quality do.") from None
    if not isinstance(found, dict):
        raise InputError("A trace is an object with scores (layers x tokens x experts) and top_k.")
    named = {key.strip().lower(): value for key, value in found.items() if value is not None}
    return _unpacked({_SYNONYMS.get(key, key): value for key, value in named.items()})


def _safetensors_fields(upload: Upload) -> dict[str, Any]:
    import safetensors

    try:
        stored = safetensors.deserialize(upload.content)  # type: ignore[no-untyped-call]
        header_length = int.from_bytes(upload.content[:8], "little")
        header = json.loads(upload.content[8 : 8 + header_length])
        found = dict(header.get("__metadata__") or {})
        found["tokens"] = json.loads(found.get("tokens", "[]"))
        for name, tensor in stored:
            values = np.frombuffer(tensor["data"], _DTYPES[tensor["dtype"]])
            values = values.reshape(tensor["shape"])
            if tensor["dtype"] == "BF16":  # NumPy lacks bfloat16, the upper half of a float32
                values = (values.astype("<u4") << 16).view("<f4")
            found[name] = values
    except (safetensors.SafetensorError, ValueError, KeyError, RecursionError):
        raise InputError(
            f"The file {quote(upload.name)} is damaged, or its tensors are of a kind that we "
            "cannot read."
        ) from None
    if isinstance(found["tokens"], np.ndarray):
        found["tokens"] = found["tokens"].ravel().tolist()
    return found


def _unpacked(fields: dict[str, Any]) -> dict[str, Any]:
    """Decode the scores of a trace that `pack` wrote. Other traces pass unchanged."""
    if "trace_format" not in fields:
        return fields
    if str(fields["trace_format"]) != "1":
        raise InputError("The trace is from a later Paperplay: this one reads trace format 1.")
    try:
        numbers = np.frombuffer(base64.b64decode(fields["float16"], validate=True), "<f2")
        return fields | {"scores": numbers.reshape(fields["shape"])}
    except (KeyError, TypeError, ValueError):
        raise InputError("The trace is damaged: its numbers do not fill its shape.") from None


def _array(fields: dict[str, Any], name: str) -> Scores:
    try:
        with np.errstate(over="ignore"):
            return np.asarray(fields[name], dtype=np.float32)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"The trace's {name} must be numbers, in rows of equal length.") from None


def _scores(fields: dict[str, Any]) -> Scores:
    """The trace's scores or logits as (layers, tokens, experts), within the limits on size."""
    if not (name := next((n for n in ("scores", "logits") if n in fields), None)):
        raise InputError("The trace has neither scores nor logits (layers x tokens x experts).")
    config.TRACE.check(getattr(fields[name], "size", 0), "The trace")
    values = _array(fields, name)
    config.TRACE.check(values.size, "The trace")
    if values.ndim not in (2, 3) or not values.size:
        raise InputError(
            f"The trace's {name} must be layers x tokens x experts, not of shape {values.shape}."
        )
    values = values.reshape(-1, *values.shape[-2:])
    if len(values) > MOST_LAYERS or values.shape[2] > MOST_EXPERTS:
        raise InputError(
            f"The trace has {counted(len(values), 'layer')} of "
            f"{counted(values.shape[2], 'expert')}; the most is {MOST_LAYERS} of "
            f"{number(MOST_EXPERTS)}. Are its axes layers x tokens x experts?"
        )
    return values


def _as_softmax(values: Scores, logits: bool) -> Scores:
    """Turn logits into scores, or check that the values are a softmax already."""

    def first_place(faulty: Any) -> str:
        return "layer {}, token {}".format(*np.argwhere(faulty)[0][:2])

    if not np.isfinite(values).all():
        raise InputError(f"The trace has NaN or infinity at {first_place(~np.isfinite(values))}.")
    with np.errstate(over="ignore"):
        if logits:
            return traces.softmax(values)
        faulty = (values < 0).any(2) | (abs(values.sum(2) - 1) > 0.05)
    if faulty.any():
        raise InputError(
            f"The trace's scores at {first_place(faulty)} are no softmax over all experts: "
            "they should be 0 or more and add up to 1. If they are logits, call them logits."
        )
    return values
