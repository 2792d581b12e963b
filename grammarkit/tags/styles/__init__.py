"""How each family of models writes a call's arguments. A style both builds their grammar and reads them back.

base        what all styles share: the walk over a schema, strings, sets
brackets    those with JSON's brackets: JSON itself, Gemma's and Python's
elements    those with an element for each value, as in XML
bare        the types of values that were written with none
embedding   a grammar of the user's as the text of one string
"""

from grammarkit.tags.styles.base import Setting, Style
from grammarkit.tags.styles.brackets import GEMMA, JSON, PYTHON
from grammarkit.tags.styles.elements import Elements

__all__ = ["JSON", "MIMO", "PYTHON", "STYLES", "Setting", "Style"]

MINIMAX_M3 = "]<]minimax[>["
_QWEN = "<parameter={key}>{value}</parameter>"


def _deepseek(name: str, element: str) -> Elements:
    entry = f'<{element} name="{{key}}" string="{{type}}">{{value}}</{element}>'
    return Elements(name, entry, types={"string": "true", "other": "false"})


MIMO = Elements("qwen_xml", _QWEN)  # It takes a string as it stands, line breaks and all.

# By their names in structural tags.
STYLES: dict[str, Style] = {
    style.name: style
    for style in (
        JSON,
        GEMMA,
        Elements("qwen_xml", _QWEN, line_breaks=True),
        Elements("minimax_xml", '<parameter name="{key}">{value}</parameter>'),
        Elements("glm_xml", "<arg_key>{key}</arg_key>{gap}<arg_value>{value}</arg_value>"),
        _deepseek("deepseek_xml", "｜DSML｜parameter"),
        _deepseek("deepseek_v4_1_xml", "｜DSML｜ parameter"),
        Elements(
            "kimi_k3_xml",
            '<|open|>argument key="{key}" type="{type}"<|sep|>{value}<|close|>argument<|sep|>',
            types={name: name for name in ("string", "number", "boolean", "null", "array", "object")},
        ),
        Elements(
            "cohere_xml",
            '<cofl:value name="{key}" type="{type}">{value}</cofl:value>',
            item='<cofl:value type="{type}">{value}</cofl:value>',
            types={"string": "raw", "array": "list", "object": "dict", "other": "json"},
            entities={"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"},
        ),
        Elements(
            "minimax_m3_xml",
            f"{MINIMAX_M3}<{{key}}>{{value}}{MINIMAX_M3}</{{key}}>",
            item=f"{{gap}}{MINIMAX_M3}<item>{{value}}{MINIMAX_M3}</item>",
        ),
    )
}
