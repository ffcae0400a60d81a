"""Gives matplotlib its ready-made font cache, and Chinese, Japanese and Korean glyphs whatever the style."""

import contextlib
import dataclasses
import os
import sys
from typing import Any

_CACHE = os.path.normpath(f"{__file__}/../../../../font-cache")
_CJK_FONTS = (
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
    "Hiragino Sans GB",
    "Arial Unicode MS",
)
# Programs ask for these by habit. Where one is missing, the font that is there takes its name.
_USUAL_NAMES = (*_CJK_FONTS, "SimHei", "SimSun", "Microsoft YaHei", "PingFang SC", "Malgun Gothic", "Meiryo")


def link_cache() -> None:
    """Without a cache matplotlib would read every font on the host, in every run."""
    with contextlib.suppress(OSError):
        for name in os.listdir(_CACHE):
            os.symlink(f"{_CACHE}/{name}", os.path.join(sys.modules["matplotlib"].get_cachedir(), name))


def add_fallback(font_manager: Any) -> None:
    fonts = font_manager.fontManager.ttflist
    by_name = {font.name: font for font in reversed(fonts)}
    cjk = next((by_name[name] for name in _CJK_FONTS if name in by_name), None)
    find = getattr(font_manager.FontManager, "_find_fonts_by_props", None)
    if cjk is None or find is None or not os.path.exists(cjk.fname):
        return
    fonts.extend(dataclasses.replace(cjk, name=name) for name in _USUAL_NAMES if name not in by_name)
    # DejaVu has the minus sign and the symbols that CJK fonts lack.
    fallbacks = [font_manager.findfont("DejaVu Sans"), cjk.fname]

    def find_with_fallback(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **kwargs: Any) -> list[str]:
        paths: list[str] = find(self, prop, fontext, *args, **kwargs)
        return paths + [path for path in fallbacks if fontext == "ttf" and not any(path == str(p) for p in paths)]

    font_manager.FontManager._find_fonts_by_props = find_with_fallback
