import re

import pytest

from tests.support.docs import blocks, run_page

PAGE = "docs/testing.md"
EXAMPLES = re.findall(r"^def (test_\w+)", "".join(blocks(PAGE)), re.MULTILINE)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_test_passes(name):
    """Each makes its own assertions."""
    getattr(run_page(PAGE), name)()
