"""Every older keyword leads to one that the runtime takes."""

import inspect
import operator

import mstorch.runtime as mst
from mstorch.rules.questions.keywords import RENAMED_KEYWORDS


def test_the_runtime_takes_the_new_keywords_and_not_the_old():
    for api, renamed in RENAMED_KEYWORDS.items():
        taken = inspect.signature(operator.attrgetter(api.replace("Tensor.", "methods."))(mst)).parameters.keys()
        assert not taken & renamed.keys(), api
        assert taken & set(renamed.values()), api
