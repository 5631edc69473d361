"""Content that is a string or a list of typed blocks, as most formats have it."""

from collections.abc import Mapping
from typing import Any

from tokenthrift.core.prompt import RESULT, USER, Entry, Path, Place
from tokenthrift.formats.values import as_json, fields, listed

TEXT_BLOCKS = frozenset({"text", "input_text", "output_text", "text-plain", None})
IMAGE_BLOCKS = frozenset({"image", "image_url", "input_image"})
_FILE_BLOCKS = frozenset(
    {"document", "file", "input_file", "media", "text-plain", "image_generation_call"}
    | {"audio", "input_audio", "audio_url", "video", "input_video", "video_url"}
)
_OTHER_BLOCKS = frozenset({"tool_reference", "browser_state", "refusal", "container_upload"})

# What Claude bills for an image at the size that it scales most down to. Usage corrects it.
IMAGE_TOKENS = 1600
_FILE_BYTES_PER_TOKEN = 30
# A scan or a recording is mostly bytes that cost nothing, and too high a guess folds the history.
_MOST_FILE_TOKENS = 16_000
CHARS_PER_TOKEN = 4
WORTH_A_NOTICE_TOKENS = 500
# A signature is base64 of the whole thinking, which may be hidden, and of about this much more.
_SIGNATURE_FRAME_BYTES = 200


def read_content(entry: Entry, content: Any, path: Path) -> Entry:
    """Adds the texts and the media that stand at `path` to the entry."""
    if isinstance(content, str):
        add_text(entry, content, path)
    elif isinstance(content, list | tuple):
        for index, block in enumerate(content):
            read_block(entry, block, (*path, index))
    elif content is not None:
        add_other(entry, content, type(content).__name__)
    return entry


def read_block(entry: Entry, block: Any, path: Path) -> None:
    if isinstance(block, str):
        return add_text(entry, block, path)
    found = fields(block)
    kind = found.get("type")
    if not isinstance(kind, str | None):  # a tool's own data, as with a JSON schema
        add_other(entry, block, "untyped")
    elif kind in TEXT_BLOCKS and isinstance(found.get("text"), str):
        add_text(entry, found["text"], (*path, "text"))
    elif kind in IMAGE_BLOCKS:
        add_image(entry, block, path)
    elif kind == "search_result":
        read_content(entry, found.get("content"), (*path, "content"))
    elif kind == "document" and (source := fields(found.get("source"))).get("type") in _AS_TEXT:
        key = _AS_TEXT[source["type"]]
        read_content(entry, source.get(key), (*path, "source", key))
    elif kind in _FILE_BLOCKS:
        add_file(entry, block, kind)
    elif "cachePoint" not in found:
        add_other(entry, block, "" if kind in _OTHER_BLOCKS else str(kind or "untyped"))
        entry.is_kept |= kind == "tool_reference"  # the tool is loaded only while this stays


_AS_TEXT = {"text": "data", "content": "content"}


def add_text(entry: Entry, text: str, path: Path, key: str = "") -> None:
    entry.texts.append(text)
    entry.places.append(Place(path, key))


def add_media(entry: Entry, block: object, tokens: int) -> None:
    entry.media = (*entry.media, fields(block) or block)
    entry.other_tokens += tokens


def add_image(entry: Entry, block: object, path: Path) -> None:
    entry.images = (*entry.images, path)
    entry.image_tokens += IMAGE_TOKENS
    add_media(entry, block, 0)


def add_file(entry: Entry, block: object, kind: str = "") -> None:
    """`kind` names a tool's file in the notice that it cannot be shortened."""
    is_image = "image" in str(fields(block).get("type"))
    tokens = 0 if is_image else len(as_json(block)) // _FILE_BYTES_PER_TOKEN
    add_media(entry, block, min(max(tokens, IMAGE_TOKENS), _MOST_FILE_TOKENS))
    if entry.role == RESULT:
        entry.unknown = entry.unknown or kind


def add_other(entry: Entry, block: object, unknown: str = "") -> None:
    """A part that is sent as it is, and costs about what its JSON does."""
    tokens = len(as_json(block)) // CHARS_PER_TOKEN
    add_media(entry, block, tokens)
    # A large one in a user message may be tool output, in a shape that we do not know.
    if entry.role == RESULT or (entry.role == USER and tokens > WORTH_A_NOTICE_TOKENS):
        entry.unknown = entry.unknown or unknown


def add_thinking(entry: Entry, text: object, sealed: object, *, is_signed: bool) -> None:
    """`sealed` is its signature, or its encrypted form."""
    hidden = len(sealed) * 3 // 4 - _SIGNATURE_FRAME_BYTES if isinstance(sealed, str | bytes) else 0
    entry.thinking += 1 + max(len(text) if isinstance(text, str) else 0, hidden) // CHARS_PER_TOKEN
    entry.is_signed |= is_signed


def texts_of(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    texts = (one if isinstance(one, str) else fields(one).get("text") for one in listed(content))
    return [text for text in texts if isinstance(text, str)]


def is_from_code(call: Mapping[str, Any]) -> bool:
    """Whether the model's own program made the call: Anthropic's name for that, and OpenAI's."""
    caller = call.get("caller")
    return bool(caller) and str(fields(caller).get("type")).startswith(("code_exec", "program"))
