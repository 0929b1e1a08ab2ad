"""Every public name has a numpydoc docstring, and the examples in them run."""

import doctest
import inspect
import re
import sys

import pytest

import fpig
import fpig.baselines
import fpig.datasets
from fpig.datasets import generated, pages
from fpig.images import cluster_images
from fpig.reports.comparison import write_comparison_report

PUBLIC = [
    *(getattr(module, name) for module in (fpig, fpig.baselines) for name in module.__all__),
    *fpig.datasets.LOADERS.values(),
    *(generated.make_blobs, generated.make_customers, pages.make_text, pages.write_book),
    *(fpig.datasets.load_paper_sample, cluster_images, write_comparison_report),
]


def callables():
    for item in PUBLIC:
        members = inspect.getmembers(item, inspect.isroutine) if inspect.isclass(item) else []
        for name, member in members or [(item.__name__, item)]:
            is_own = (getattr(member, "__module__", None) or "").startswith("fpig")
            if is_own and not name.startswith("_"):
                yield member.__qualname__, member


CALLABLES = dict(callables())


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-{{3,}}$|\Z)", text, re.M | re.S)
    return found[1] if found else ""


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_names_each_parameter_and_the_result(name):
    text, signature = inspect.getdoc(CALLABLES[name]), inspect.signature(CALLABLES[name])
    heads = re.findall(r"^\S[^:\n]*", section(text, "Parameters"), re.M)
    documented = set(re.findall(r"\w+", " ".join(heads)))
    wanted = {name for name in signature.parameters if name != "self"}
    assert wanted - documented <= {"options"} and ("options" in wanted or documented == wanted)
    assert bool(section(text, "Returns")) == (signature.return_annotation is not None)


@pytest.mark.parametrize("module", sorted({item.__module__ for item in PUBLIC}))
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(sys.modules[module]).failed == 0
