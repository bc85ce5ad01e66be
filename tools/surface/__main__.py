"""Adds the source's new public names to docs/public-surface.md. It never removes one.

python -m tools.surface
"""

import sys

from tools.surface import page
from tools.surface.comparing import broken_promises, extended
from tools.surface.finding import find_surface, without_private_methods

if __name__ == "__main__":
    text = page.PATH.read_text(encoding="utf-8")
    listed = page.read(text)
    found = without_private_methods(find_surface(), listed)
    page.PATH.write_text(page.rewritten(text, extended(listed, found)), encoding="utf-8")
    if broken := broken_promises(listed, found):
        sys.exit("\n".join(["The page lists these, but the source has changed them:", *broken]))
