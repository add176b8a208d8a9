"""Editors and wrappers ask the library's functions for their signatures."""

import inspect

import pytest

import cognival


@pytest.mark.parametrize("name", cognival.__all__)
def test_every_public_function_has_a_signature(name):
    public = getattr(cognival, name)
    methods = [method for _, method in inspect.getmembers(public, inspect.isfunction)]
    for function in [public] if inspect.isfunction(public) else methods:
        assert str(inspect.signature(function)).startswith("(")
