import pytest

pytest.register_assert_rewrite(
    "tests.end_to_end.docs.doc_commands", "tests.end_to_end.docs.tutorials"
)
