"""Running the manual's examples. Each page that has Python in it has a test in tests/docs."""

import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).parents[2]


def blocks(page, language="python"):
    text = (ROOT / page).read_text()
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```$", text, re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


def run_page(page, **given):
    """Run all the page's Python in order, as one module that starts with the `given` names."""
    module = ModuleType(f"example_{Path(page).stem}")
    sys.modules[module.__name__] = module  # type hints are looked up through it
    vars(module).update(given)
    for number, block in enumerate(blocks(page), 1):
        exec(compile(block, f"{page}, example {number}", "exec"), vars(module))
    return module
